#pragma once

#include <sched.h>

#include <algorithm>
#include <shared_mutex>
#include <thread>
#include <vector>

namespace holdfast {

// A lock for what is read far more often than it is changed. Readers on different cores write no
// common cache line, and a writer takes the lock of every core. Any thread.
class PerCoreLock {
 public:
  [[nodiscard]] std::shared_lock<std::shared_mutex> Read() const {
    // Any stripe is correct, so the thread may move, and the call may fail.
    return std::shared_lock(stripes_[static_cast<size_t>(sched_getcpu()) % stripes_.size()].mutex);
  }
  void lock() {
    for (Stripe& stripe : stripes_) stripe.mutex.lock();
  }
  void unlock() {
    for (Stripe& stripe : stripes_) stripe.mutex.unlock();
  }

 private:
  // Beyond this many, cores share a stripe, so that a change stays cheap.
  static constexpr unsigned kMaxStripes = 32;

  struct alignas(64) Stripe {
    std::shared_mutex mutex;
  };

  mutable std::vector<Stripe> stripes_{
      std::clamp(std::thread::hardware_concurrency(), 1U, kMaxStripes)};
};

}  // namespace holdfast
