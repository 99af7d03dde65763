#pragma once

#include <cstdint>
#include <vector>

#include "base/relaxed.h"
#include "storage/effects/key.h"

namespace holdfast {

// What each slot's commands have cost since the group gained it. Whoever has a slot's shard adds to
// it, and any thread may read.
class SlotLoad {
 public:
  struct Totals {
    Relaxed<uint64_t> commands;
    Relaxed<uint64_t> cpu_ns;
    Relaxed<uint64_t> bytes_in;
    Relaxed<uint64_t> bytes_out;
  };

  explicit SlotLoad(unsigned shards)
      : shards_(shards),
        per_shard_(kSlotCount / shards + 1),
        totals_(size_t{shards} * per_shard_) {}

  // A shard's slots lie together, so that threads share no cache line.
  Totals& Of(uint16_t slot) { return totals_[slot % shards_ * per_shard_ + slot / shards_]; }
  void Reset(uint16_t slot) {
    Totals& totals = Of(slot);
    totals.commands = 0;
    totals.cpu_ns = 0;
    totals.bytes_in = 0;
    totals.bytes_out = 0;
  }

 private:
  const unsigned shards_;
  const unsigned per_shard_;
  std::vector<Totals> totals_;
};

}  // namespace holdfast
