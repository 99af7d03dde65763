#pragma once

#include <cstddef>

namespace holdfast {

// Starts to load a cache line. Any address will do.
inline void Prefetch(const void* address) {
  __builtin_prefetch(address);
  // GCC takes a function that only prefetches for one without effects, and drops calls to it.
  asm volatile("");
}

constexpr size_t kCacheLine = 64;

// Starts to load every cache line that has some of these bytes. Any address will do.
inline void PrefetchBytes(const void* start, size_t size) {
  const char* bytes = static_cast<const char*>(start);
  for (size_t at = 0; at < size; at += kCacheLine) Prefetch(bytes + at);
  Prefetch(bytes + size - 1);
}

}  // namespace holdfast
