#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

namespace holdfast {

class Client;

// The time that one holder has left, in milliseconds of the monotonic clock. It is never stored. A
// lease that has not been started has its whole time to live ahead, so starting late is safe.
class Lease {
 public:
  // A connection whose traffic renews the lease.
  struct Pulse {
    std::weak_ptr<Client> connection;
    std::shared_ptr<const std::atomic<int64_t>> heard_ms;
  };

  bool kept_alive() const { return !pulses_.empty(); }
  const std::vector<Pulse>& pulses() const { return pulses_; }
  // The first millisecond in which it is over.
  int64_t End(int64_t ttl_ms, int64_t now_ms) const {
    int64_t end = end_ms_ == kNotStarted ? EndFrom(now_ms, ttl_ms) : end_ms_;
    for (const Pulse& pulse : pulses_) end = std::max(end, EndFrom(*pulse.heard_ms, ttl_ms));
    return end;
  }
  int64_t Left(int64_t ttl_ms, int64_t now_ms) const {
    return std::clamp<int64_t>(End(ttl_ms, now_ms) - 1 - now_ms, 0, ttl_ms);
  }

  // Starts it if need be, and takes in what its connections have sent so far.
  void Update(int64_t ttl_ms, int64_t now_ms) {
    end_ms_ = End(ttl_ms, now_ms);
    std::erase_if(pulses_, [&](const Pulse& pulse) {
      return pulse.connection.expired() && EndFrom(*pulse.heard_ms, ttl_ms) <= end_ms_;
    });
  }
  // Makes it last at least `ttl_ms` from now.
  void Extend(int64_t ttl_ms, int64_t now_ms) {
    end_ms_ = std::max(end_ms_, EndFrom(now_ms, ttl_ms));
  }
  void KeepAliveBy(Pulse pulse) {
    if (std::ranges::count(pulses_, pulse.heard_ms, &Pulse::heard_ms) == 0)
      pulses_.push_back(std::move(pulse));
  }
  void Stop() { end_ms_ = kNotStarted; }

 private:
  static constexpr int64_t kNotStarted = 0;

  // A reading of the clock is rounded down.
  static int64_t EndFrom(int64_t start_ms, int64_t ttl_ms) { return start_ms + ttl_ms + 1; }

  int64_t end_ms_ = kNotStarted;
  std::vector<Pulse> pulses_;
};

}  // namespace holdfast
