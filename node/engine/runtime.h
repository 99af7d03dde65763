// All that the engine takes from the operating system: threads and time. The server passes in real
// ones, and the simulation its own.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "node/engine/event_loop.h"

namespace holdfast {

// Any thread may call it.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual EventLoop& loop(int worker) = 0;
  virtual int64_t MonotonicNs() = 0;
  virtual int64_t UnixMs() = 0;
  // Blocks a thread that is no worker until `signal` is notified. It may return sooner.
  virtual void Wait(std::condition_variable& signal, std::unique_lock<std::mutex>& lock) = 0;

  int64_t MonotonicMs() { return MonotonicNs() / 1'000'000; }
  template <typename Condition>
  void WaitUntil(std::condition_variable& signal, std::unique_lock<std::mutex>& lock,
                 const Condition& condition) {
    while (!condition()) Wait(signal, lock);
  }
};

// Lets a thread that is no worker wait until others have counted down to zero.
class Countdown {
 public:
  Countdown(Runtime& runtime, int count) : runtime_(runtime), left_(count) {}

  void Done() {
    // Notified under the lock, since the waiter destroys it on its return.
    const std::lock_guard lock(mutex_);
    if (--left_ == 0) zero_.notify_all();
  }
  void Wait() {
    std::unique_lock lock(mutex_);
    runtime_.WaitUntil(zero_, lock, [this] { return left_ == 0; });
  }

 private:
  Runtime& runtime_;
  std::mutex mutex_;
  std::condition_variable zero_;
  int left_;
};

}  // namespace holdfast
