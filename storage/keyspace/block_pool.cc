#include "storage/keyspace/block_pool.h"

#include <cstring>
#include <new>
#include <utility>

#include "base/prefetch.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

namespace holdfast {
namespace {

constexpr size_t kPageBytes = 4096;
// The allocator gives a block of this size pages of its own, and no more than those.
constexpr size_t kSlabBytes = BlockPool::kSlabPages * kPageBytes;
constexpr size_t kHeaderBytes = 40;
constexpr uint16_t kNone = UINT16_MAX;
// A slab with a smaller share of free blocks is not worth emptying.
constexpr size_t kSparseOneIn = 32;

// Where in its first page a slab has its header. At one place they would all share a few cache
// sets.
size_t HeaderOffset(const char* start) {
  return reinterpret_cast<uintptr_t>(start) / kPageBytes % (kPageBytes / kCacheLine) * kCacheLine;
}

}  // namespace

// The blocks lie before and after it. Places are offsets from the start of the first page.
struct BlockPool::Slab {
  BlockPool* owner;
  Slab* previous = nullptr;
  Slab* next = nullptr;
  uint16_t size;
  uint16_t blocks;
  uint16_t used = 0;
  uint16_t freed = kNone;  // The last block freed, which has the one before it.
  uint16_t fresh = 0;      // No block from here on has been used.

  size_t place() const { return reinterpret_cast<uintptr_t>(this) % kPageBytes; }
  char* At(size_t offset) { return reinterpret_cast<char*>(this) - place() + offset; }
  size_t TakeFresh() {
    if (fresh <= place() && size_t{fresh} + size > place()) fresh = place() + kHeaderBytes;
    return std::exchange(fresh, fresh + size);
  }
};

BlockPool::~BlockPool() {
  for (Bin& bin : bins_) {
    if (bin.first != nullptr) Release(bin, *bin.first);
  }
}

BlockPool::Slab& BlockPool::SlabOf(Block block) {
  const size_t in_page = reinterpret_cast<uintptr_t>(block.address) % kPageBytes;
  char* start = static_cast<char*>(block.address) - in_page - block.page * kPageBytes;
  return *reinterpret_cast<Slab*>(start + HeaderOffset(start));
}

BlockPool& BlockPool::OwnerOf(Block block) { return *SlabOf(block).owner; }

void BlockPool::Link(Bin& bin, Slab& slab) {
  slab.previous = nullptr;
  slab.next = bin.first;
  if (bin.first != nullptr) bin.first->previous = &slab;
  bin.first = &slab;
}

void BlockPool::Unlink(Bin& bin, Slab& slab) {
  (slab.previous != nullptr ? slab.previous->next : bin.first) = slab.next;
  if (slab.next != nullptr) slab.next->previous = slab.previous;
}

void BlockPool::AddSlab(size_t size) {
  static_assert(sizeof(Slab) <= kHeaderBytes);
  auto* start = static_cast<char*>(::operator new (kSlabBytes, std::align_val_t{kPageBytes}));
  const size_t before = HeaderOffset(start);
  const size_t blocks = before / size + (kSlabBytes - before - kHeaderBytes) / size;
  auto* slab = new (start + before) Slab{
      .owner = this, .size = static_cast<uint16_t>(size), .blocks = static_cast<uint16_t>(blocks)};
  Link(BinOf(size), *slab);
  BinOf(size).free_blocks += slab->blocks;
}

void BlockPool::Release(Bin& bin, Slab& slab) {
  Unlink(bin, slab);
  bin.free_blocks = bin.free_blocks - slab.blocks;
  ::operator delete (slab.At(0), std::align_val_t{kPageBytes});
}

BlockPool::Block BlockPool::Allocate(size_t bytes) {
  const size_t size = SizeFor(bytes);
  Bin& bin = BinOf(size);
  if (bin.first == nullptr) AddSlab(size);
  Slab& slab = *bin.first;
  const size_t offset = slab.freed != kNone ? slab.freed : slab.TakeFresh();
  ASAN_UNPOISON_MEMORY_REGION(slab.At(offset), size);
  if (slab.freed != kNone) std::memcpy(&slab.freed, slab.At(offset), sizeof slab.freed);
  bin.free_blocks = bin.free_blocks - 1;
  if (++slab.used == slab.blocks) Unlink(bin, slab);
  return {slab.At(offset), static_cast<unsigned>(offset / kPageBytes)};
}

void BlockPool::Free(Block block) {
  Slab& slab = SlabOf(block);
  Bin& bin = slab.owner->BinOf(slab.size);
  std::memcpy(block.address, &slab.freed, sizeof slab.freed);
  ASAN_POISON_MEMORY_REGION(block.address, slab.size);
  slab.freed = static_cast<uint16_t>(static_cast<char*>(block.address) - slab.At(0));
  bin.free_blocks += 1;
  if (slab.used == slab.blocks) Link(bin, slab);
  // One with nothing else to allocate from would get and return a slab for each block.
  if (--slab.used == 0 && bin.free_blocks != slab.blocks) Release(bin, slab);
}

bool BlockPool::ShouldMove(Block block) {
  const Slab& slab = SlabOf(block);
  const Bin& bin = slab.owner->BinOf(slab.size);
  return bin.free_blocks >= slab.blocks && &slab != bin.first &&
         static_cast<size_t>(slab.blocks - slab.used) * kSparseOneIn >= slab.blocks;
}

size_t BlockPool::SurplusBytes() const {
  size_t slabs = 0;
  for (size_t index = 1; index < bins_.size(); ++index) {
    slabs += bins_[index].free_blocks * index * kStep / kSlabBytes;
  }
  return slabs * kSlabBytes;
}

}  // namespace holdfast
