#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace holdfast {

// One thread's queue of I/O completions, timers and posted functions.
class EventLoop {
 public:
  // Destroying it, on the loop's thread, cancels it.
  using Timer = std::shared_ptr<void>;

  virtual ~EventLoop() = default;

  // Any thread. Functions run in the order in which they were posted.
  virtual void Post(std::function<void()>&& function) = 0;

  // The rest is for the loop's own thread.
  [[nodiscard]] virtual Timer After(int64_t ms, std::function<void()> function) = 0;
  // From within a function that the loop is running: runs some of what is ready.
  virtual void RunReady() = 0;
};

}  // namespace holdfast
