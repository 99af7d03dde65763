#pragma once

#include <memory>
#include <vector>

#include "node/command/batch/batch_pool.h"

namespace holdfast {

class Connection;
class Socket;
struct Endpoints;

// Opens one worker's connections, and has what they share. Only its thread may call it.
class ConnectionPool {
 public:
  ConnectionPool(Dispatcher& dispatcher, ShardWorker& worker)
      : dispatcher_(dispatcher), worker_(worker), batches_(dispatcher, worker) {}

  // Serves a client on the socket, or turns it away with an error.
  void Open(std::unique_ptr<Socket> socket, const Endpoints& endpoints, bool on_sentinel_port);

  // Sends its replies with those of the others, once this thread has run all that was ready. That
  // wakes the clients' side less often than a reply after each request. Only then do the
  // connections read again, by when a next request has often come.
  void SendSoon(std::shared_ptr<Connection> connection);

  Dispatcher& dispatcher() const { return dispatcher_; }
  ShardWorker& worker() const { return worker_; }
  BatchPool& batches() { return batches_; }

 private:
  void SendBurst();

  Dispatcher& dispatcher_;
  ShardWorker& worker_;
  BatchPool batches_;
  std::vector<std::shared_ptr<Connection>> burst_;
};

}  // namespace holdfast
