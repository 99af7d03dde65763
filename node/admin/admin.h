#pragma once

#include <cstdint>
#include <ctime>
#include <span>
#include <thread>
#include <vector>

#include "base/result.h"
#include "node/admin/history.h"
#include "node/admin/http_server.h"
#include "node/admin/move_watch.h"
#include "node/net/asio_loop.h"

namespace holdfast {

class Acl;
class Certificates;
class Diagnostics;
class Engine;

// The HTTP port: metrics, probes and the dashboard. It answers on a thread of its own, so a busy
// shard does not hold it up. Only the main thread may call it.
class Admin {
 public:
  Admin(Diagnostics& diagnostics, Acl& acl, const Certificates& certificates);

  // Before any worker runs. Fails only for a port that was asked for by its number.
  Status Listen();
  // The group is open. The shards' threads must run until Stop.
  void Start(std::span<std::jthread> shard_threads);
  void Stop();

 private:
  Status ListenOn(uint16_t port);
  void Tick();
  HttpResponse Answer(const HttpRequest& request);
  HttpResponse AnswerApi(const HttpRequest& request);

  Diagnostics& diagnostics_;
  Engine& engine_;
  Acl& acl_;
  bool listening_ = false;
  std::vector<clockid_t> shard_clocks_;
  History history_;
  MoveWatch moves_;
  AsioLoop loop_;
  HttpServer server_;
  EventLoop::Timer tick_;
  std::jthread thread_;
};

}  // namespace holdfast
