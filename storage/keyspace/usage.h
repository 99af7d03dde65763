#pragma once

#include <cstdint>

#include "base/random.h"
#include "storage/keyspace/eviction_policy.h"

namespace holdfast {

// Reads and writes the 24 bits in which an entry remembers its use. Under an LFU policy they are
// the minute of the last use and a logarithmic counter, as in Redis. Otherwise they are the time of
// the last use in steps of 128 ms, which wraps after 24 days. `now_ms` is monotonic: a step of
// the wall clock would make the keys that were used around it the coldest of all.
class Usage {
 public:
  Usage() = default;
  Usage(EvictionPolicy policy, int log_factor, int decay_minutes, int64_t now_ms)
      : counts_(policy == EvictionPolicy::kAllKeysLfu || policy == EvictionPolicy::kVolatileLfu),
        log_factor_(log_factor),
        decay_minutes_(decay_minutes),
        clock_(counts_ ? (now_ms / 60000) & kMinuteMask : (now_ms >> kStepBits) & kStepMask),
        wraps_(static_cast<uint32_t>((now_ms >> kStepBits) / (kStepMask + 1))) {}

  bool counts() const { return counts_; }
  uint32_t Fresh() const { return counts_ ? WithFrequency(kFreshFrequency) : clock_; }
  uint32_t Touched(uint32_t usage, Random& random) const {
    if (!counts_) return clock_;
    const int frequency = Frequency(usage);
    const auto above =
        static_cast<uint64_t>(frequency > kFreshFrequency ? frequency - kFreshFrequency : 0);
    return WithFrequency(frequency +
                         (frequency < 255 && random.Below(above * log_factor_ + 1) == 0));
  }

  int64_t IdleMs(uint32_t usage) const {
    // Another thread's clock reading may be a little ahead of this one's.
    const uint32_t steps = (clock_ - usage) & kStepMask;
    return steps > kStepMask - kSkewSteps ? 0 : int64_t{steps} << kStepBits;
  }
  uint32_t WithIdleMs(int64_t ms) const {
    const int64_t steps = (ms >> kStepBits) + 1;
    return (clock_ - (steps < kStepMask - kSkewSteps ? steps : kStepMask - kSkewSteps)) & kStepMask;
  }
  int Frequency(uint32_t usage) const {
    const uint32_t minutes = (clock_ - (usage >> 8)) & kMinuteMask;
    const int decay = decay_minutes_ == 0 || minutes == kMinuteMask
                          ? 0
                          : static_cast<int>(minutes) / decay_minutes_;
    const int frequency = static_cast<int>(usage & 0xff);
    return frequency > decay ? frequency - decay : 0;
  }
  uint32_t WithFrequency(int frequency) const { return (clock_ << 8) | frequency; }

  // Higher for a key that should go sooner. It holds no clock's reading, so it means the same on
  // any node whose policy agrees in counts().
  uint32_t Coldness(uint32_t usage) const {
    return counts_ ? 255 - Frequency(usage) : static_cast<uint32_t>(IdleMs(usage) >> kStepBits);
  }
  // Lower for a key that should go sooner. Unlike coldness it does not move with each step of the
  // clock, and means nothing to another node.
  uint64_t Warmth(uint32_t usage) const {
    if (counts_) return Frequency(usage);
    return (wraps_ + uint64_t{1}) * (kStepMask + 1) + clock_ - Coldness(usage);
  }
  // The usage of a key that was so cold `ms_ago`, and has not been used since.
  uint32_t WithColdness(uint32_t coldness, int64_t ms_ago) const {
    if (!counts_) return WithIdleMs((int64_t{coldness} << kStepBits) + ms_ago - kStepMs / 2);
    const int64_t decay = decay_minutes_ == 0 ? 0 : ms_ago / 60000 / decay_minutes_;
    const int64_t frequency = 255 - int64_t{coldness} - decay;
    return WithFrequency(frequency > 0 ? static_cast<int>(frequency) : 0);
  }

 private:
  static constexpr int kStepBits = 7;
  static constexpr int64_t kStepMs = int64_t{1} << kStepBits;
  static constexpr uint32_t kStepMask = (1U << 24) - 1;
  static constexpr uint32_t kSkewSteps = 1024;
  static constexpr uint32_t kMinuteMask = (1U << 16) - 1;
  static constexpr int kFreshFrequency = 5;

  bool counts_ = false;
  int log_factor_ = 0;
  int decay_minutes_ = 0;
  uint32_t clock_ = 0;
  uint32_t wraps_ = 0;  // Of the clock of steps.
};

}  // namespace holdfast
