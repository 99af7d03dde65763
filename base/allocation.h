#pragma once

#include <bit>
#include <cstddef>

namespace holdfast {

// Blocks up to this size share slabs. A larger one has pages of its own.
constexpr size_t kLargestSlabBlockBytes = size_t{14} << 10;
// A block of this size or more gets fresh pages, and they go back to the system when it is freed.
constexpr size_t kHugeBlockBytes = size_t{8} << 20;

// The usable size of the block that a request of `size` bytes gets: multiples of 16 up to 128, and
// then four sizes for each doubling. So this much capacity costs no more.
constexpr size_t SizeClass(size_t size) {
  const size_t step = size <= 128 ? 16 : std::bit_floor(size - 1) / 4;
  return (size + step - 1) & ~(step - 1);
}

// What that block takes of resident memory, which is how memory is counted. One with pages of its
// own starts at a random place in the first, and so takes one more. The unused end of a huge one is
// never touched.
constexpr size_t AllocatedSize(size_t size) {
  constexpr size_t kPage = 4096;
  if (size <= kLargestSlabBlockBytes) return SizeClass(size);
  return kPage + (size < kHugeBlockBytes ? SizeClass(size) : (size + kPage - 1) & ~(kPage - 1));
}

// The same for the bytes of a std::string that has no spare capacity. A short one needs none.
constexpr size_t StringHeapSize(size_t size) { return size < 16 ? 0 : AllocatedSize(size + 1); }

}  // namespace holdfast
