#pragma once

#include <algorithm>
#include <cstdint>

#include "base/clock.h"

namespace holdfast {

// A token bucket that the last spending may overdraw. One thread at a time.
class Allowance {
 public:
  Allowance(int64_t per_second, int64_t burst)
      : per_second_(per_second), burst_(burst), left_(burst) {}

  bool AnyLeft() {
    const int64_t now_ms = MonotonicMs();
    left_ = std::min(burst_, left_ + (now_ms - filled_at_ms_) * (per_second_ / 1000));
    filled_at_ms_ = now_ms;
    return left_ > 0;
  }
  void Spend(uint64_t amount) { left_ -= static_cast<int64_t>(amount); }

 private:
  const int64_t per_second_;
  const int64_t burst_;
  int64_t left_;
  int64_t filled_at_ms_ = MonotonicMs();
};

}  // namespace holdfast
