#pragma once

#include <memory>
#include <vector>

namespace holdfast {

class Connection;
class EventLoop;

// Sends the replies of one thread's connections together, once it has run all that was ready. That
// wakes the clients' side less often than a reply after each request. Only then do the connections
// read again, by when a next request has often come. On the loop's thread.
class ReplyBurst {
 public:
  explicit ReplyBurst(EventLoop& loop) : loop_(loop) {}

  void Add(std::shared_ptr<Connection> connection);

 private:
  void Send();

  EventLoop& loop_;
  std::vector<std::shared_ptr<Connection>> waiting_;
};

}  // namespace holdfast
