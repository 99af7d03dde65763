#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "node/features/diagnostics/keys/named_key.h"

namespace holdfast {

// Finds the heaviest keys of a stream in 128 KB, which it takes on first use.
//
// Keys hash to 1,024 buckets, each a Misra-Gries summary of 8 counters. A key with more than a
// ninth of its bucket's weight always keeps its counter. A key's total counts from when it got the
// counter, so it can be too low and is not too high. One thread at a time.
class Sketch {
 public:
  static constexpr size_t kMaxLeaders = 64;

  struct Leader {
    NamedKey key;
    uint64_t id = 0;
    double total = 0;
    // Since it became a leader.
    uint64_t additions = 0;
    uint64_t writes = 0;
  };

  void Add(const Key& key, double weight, bool write);
  // The heaviest keys, in no order.
  const std::vector<Leader>& leaders() const { return leaders_; }
  void Clear();

 private:
  struct Counter {
    uint32_t tag = 0;
    float credit = 0;
    double total = 0;
  };
  using Bucket = std::array<Counter, 8>;

  // The key's total, or 0 if it has no counter.
  double Count(uint64_t id, double weight);

  std::vector<Bucket> buckets_;
  std::vector<Leader> leaders_;
  double floor_ = 0;  // No leader's total is lower.
};

// Sorts by falling total.
void SortLeaders(std::vector<Sketch::Leader>& leaders);

}  // namespace holdfast
