#pragma once

#include <cstdint>

namespace holdfast {

// Which keys go when the node is at `maxmemory`. The volatile policies consider only keys that
// have an expiry.
enum class EvictionPolicy : uint8_t {
  kNoEviction,
  kAllKeysLru,
  kAllKeysLfu,
  kAllKeysRandom,
  kVolatileLru,
  kVolatileLfu,
  kVolatileRandom,
  kVolatileTtl,
};

}  // namespace holdfast
