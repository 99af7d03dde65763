#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <utility>

#include "base/allocation.h"

namespace holdfast {

// Keeps an interpreter's small free blocks for its next scripts. The collector frees thousands at a
// time, which is more than the allocator's cache for a thread holds. One thread at a time.
class BlockCache {
 public:
  BlockCache() = default;
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache() { Clear(); }

  // A block is one of malloc's, so realloc may take it, to a `Capacity`.
  static constexpr size_t Capacity(size_t size) { return size > kLargest ? size : SizeClass(size); }

  // Null if there is no memory.
  void* Take(size_t size) {
    if (size > kLargest || ListOf(size) == nullptr) return std::malloc(Capacity(size));
    bytes_ -= Capacity(size);
    return std::exchange(ListOf(size), ListOf(size)->next);
  }

  void Give(void* block, size_t size) {
    if (size > kLargest || bytes_ + size > kMostBytes) return std::free(block);
    bytes_ += Capacity(size);
    ListOf(size) = new (block) Free{ListOf(size)};
  }

  void Clear() {
    for (Free*& list : lists_) {
      while (list != nullptr) std::free(std::exchange(list, list->next));
    }
    bytes_ = 0;
  }

 private:
  struct Free {
    Free* next;
  };

  static constexpr size_t kStep = 16;
  static constexpr size_t kLargest = 128;
#ifdef __SANITIZE_ADDRESS__
  static constexpr size_t kMostBytes = 0;  // It must see each block freed.
#else
  static constexpr size_t kMostBytes = size_t{256} << 10;
#endif

  Free*& ListOf(size_t size) { return lists_[(size - 1) / kStep]; }

  std::array<Free*, kLargest / kStep> lists_{};
  size_t bytes_ = 0;
};

}  // namespace holdfast
