#pragma once

#include <deque>

#include "base/clock.h"
#include "node/engine/runtime.h"
#include "node/net/asio_loop.h"

namespace holdfast {

// The system's clocks, and a loop for each worker's thread to run.
class ThreadRuntime final : public Runtime {
 public:
  explicit ThreadRuntime(int workers) : loops_(workers) {}

  AsioLoop& loop(int worker) override { return loops_[worker]; }
  int64_t MonotonicNs() override { return holdfast::MonotonicNs(); }
  int64_t UnixMs() override { return holdfast::UnixMs(); }
  void Wait(std::condition_variable& signal, std::unique_lock<std::mutex>& lock) override {
    signal.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions): WaitUntil has the loop.
  }

 private:
  std::deque<AsioLoop> loops_;
};

}  // namespace holdfast
