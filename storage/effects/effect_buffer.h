#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace holdfast {

// One shard's effects for one epoch. Effects on different shards may be logged in any order, but
// for those that concern several shards. Each such effect puts a fence in every buffer concerned,
// its own buffer first, with numbers from one counter.
struct EffectBuffer {
  struct Fence {
    size_t at;
    uint64_t number;
  };

  std::string bytes;
  std::vector<Fence> fences;
};

// Joins the buffers in an order that respects the fences. It may take their bytes.
std::string JoinEffects(std::span<EffectBuffer> buffers);

}  // namespace holdfast
