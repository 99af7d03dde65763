#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/relaxed.h"

namespace holdfast {

enum class LockCounter : uint8_t {
  kGrants,
  kWaits,
  kLapses,
  kBreaks,
  kRetries,
  kGuardRefusals,
  kCount,
};

// What has happened to one shard's locks. Whoever has the shard counts, and any thread may read or
// reset.
class LockCounters {
 public:
  void Add(LockCounter counter, uint64_t step = 1) {
    counts_[static_cast<size_t>(counter)] += step;
  }
  uint64_t Get(LockCounter counter) const { return counts_[static_cast<size_t>(counter)]; }
  void Reset() {
    for (Relaxed<uint64_t>& count : counts_) count = 0;
  }

 private:
  std::array<Relaxed<uint64_t>, static_cast<size_t>(LockCounter::kCount)> counts_;
};

}  // namespace holdfast
