#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
}

namespace holdfast {

// One thread's queue of I/O completions, timers and posted functions.
class EventLoop {
 public:
  // Destroying it, on the loop's thread, cancels it.
  using Timer = std::shared_ptr<void>;

  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // Any thread may call these two.
  void Post(std::function<void()> function);
  void Stop();

  // The rest is for the loop's own thread.

  // Returns after Stop.
  void Run();
  // From within a function that the loop is running: runs some of what is ready.
  void RunReady();
  [[nodiscard]] Timer After(int64_t ms, std::function<void()> function);

  boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

}  // namespace holdfast
