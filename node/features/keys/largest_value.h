#pragma once

#include <cstdint>

#include "node/config/settings.h"

namespace holdfast {

// The most bytes that a command may build into one value out of much less input. Any thread.
inline uint64_t LargestValue(const Settings& settings) {
  return settings.maxmemory != 0 ? settings.maxmemory : settings.resources.memory_bytes / 4;
}

}  // namespace holdfast
