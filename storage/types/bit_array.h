#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/types/parts/portion.h"

namespace holdfast {

class PageSet;

// A fixed number of bits, all zero at first, in segments that are allocated when a bit is set.
//
// A copy shares the segments, and a write copies the one that it touches. One thread at a time uses
// an array, but its copies may be on other threads.
class BitArray {
 public:
  explicit BitArray(size_t bytes);

  size_t bytes() const { return bytes_; }
  // Heap bytes, without the array itself.
  size_t MemoryUsage() const { return memory_; }

  bool Get(uint64_t bit) const {
    const Segment& segment = segments_[bit / 8 / kSegmentBytes];
    return segment != nullptr && (segment[bit / 8 % kSegmentBytes] & (1 << bit % 8)) != 0;
  }
  void Set(uint64_t bit);

  // The first offset from this one whose segment is allocated, or bytes().
  size_t SkipBlank(size_t offset) const;
  // Up to `count` bytes from `offset`.
  std::string Read(size_t offset, size_t count) const;
  // The bytes lie within the array.
  void Write(size_t offset, std::string_view bytes);

  // Frees some segments, and returns true once none is left. Then it is good only to destroy.
  bool FreeSome();
  // As Object's.
  void Vacate(const PageSet& pages, Portion portion);

 private:
  using Segment = std::shared_ptr<char[]>;
  static constexpr size_t kSegmentBytes = size_t{8} << 10;  // Twice this would take a page extra.

  char* Writable(size_t index);

  std::vector<Segment> segments_;
  size_t bytes_;
  size_t memory_;
};

}  // namespace holdfast
