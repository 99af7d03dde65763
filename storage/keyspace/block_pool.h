#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/relaxed.h"

namespace holdfast {

// Small blocks in finer sizes than the allocator has, whose steps of 16 to 64 bytes would waste a
// tenth of a typical entry. They are aligned to 4 bytes, and lie in slabs from the allocator, each
// with blocks of one size. An empty slab goes back, unless no other has room.
//
// One thread at a time, except for SurplusBytes. It must outlive its blocks.
class BlockPool {
 public:
  static constexpr size_t kMaxBytes = 336;
  static constexpr unsigned kSlabPages = 3;

  // Its holder has to keep `page`, which is how the slab is found.
  struct Block {
    void* address;
    unsigned page;  // Under kSlabPages.
  };

  BlockPool() = default;
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;
  ~BlockPool();

  // What a block of 1 to kMaxBytes takes.
  static constexpr size_t SizeFor(size_t bytes) {
    const size_t step = bytes <= 128 ? kStep : 2 * kStep;
    return (bytes + step - 1) & ~(step - 1);
  }

  Block Allocate(size_t bytes);
  static void Free(Block block);
  static BlockPool& OwnerOf(Block block);

  // Whether allocating the block anew helps to empty a slab. Doing so for every block in turn
  // leaves hardly any surplus.
  static bool ShouldMove(Block block);
  // The bytes of the slabs that it could do without if its blocks lay close together.
  size_t SurplusBytes() const;

 private:
  static constexpr size_t kStep = 4;

  struct Slab;
  // The slabs of one size.
  struct Bin {
    Slab* first = nullptr;  // Of those that have room. New blocks come from it.
    Relaxed<size_t> free_blocks;
  };

  static Slab& SlabOf(Block block);
  Bin& BinOf(size_t size) { return bins_[size / kStep]; }
  void AddSlab(size_t size);
  static void Link(Bin& bin, Slab& slab);
  static void Unlink(Bin& bin, Slab& slab);
  static void Release(Bin& bin, Slab& slab);

  std::array<Bin, kMaxBytes / kStep + 1> bins_;
};

}  // namespace holdfast
