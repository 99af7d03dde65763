#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/relaxed.h"

namespace holdfast {

// How many calls took how long, to within a sixteenth, or a sixteenth of a microsecond. One thread
// at a time adds, and any thread may read or clear.
class LatencyHistogram {
 public:
  // Bucket i has the calls that took up to 2^i microseconds, and the last has all longer ones too.
  using PowersOfTwo = std::array<uint64_t, 24>;

  void Add(uint64_t ns, uint64_t calls);
  void Add(const LatencyHistogram& other);
  void Clear();

  uint64_t Calls() const;
  // The microseconds within which that many of each hundred calls ended. There must be a call.
  double Percentile(double percent) const;
  PowersOfTwo InPowersOfTwo() const;

 private:
  static constexpr size_t kStepsPerDoubling = 16;
  static constexpr size_t kDoublings = 28;  // Over two minutes.

  std::array<Relaxed<uint64_t>, kDoublings * kStepsPerDoubling> buckets_;
};

}  // namespace holdfast
