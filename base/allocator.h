// The process's memory, as the allocator and the kernel see it. Any thread.
//
// The allocator is jemalloc, through what its manual documents. A sanitizer's build has the
// sanitizer's instead, and there nothing here gives memory back or finds anything to move.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/page_set.h"

namespace holdfast {

uint64_t ResidentBytes();

// Before the first thread starts. From then on, a page that has been free for about a second goes
// back to the system.
void ConfigureAllocator();

// Gives back the free pages now, which takes time in their number. It skips an arena for which
// another thread is doing so.
void ReleaseFreePages();

// While on, a page goes back as soon as it is free, which slows the threads that allocate and free.
// Either change takes as long as ReleaseFreePages.
void SetPromptRelease(bool on);

// Each thread keeps some free blocks of each size, and sheds them only as it allocates. This gives
// back the caller's, unless it did so less than kTrimPeriod ago. For a thread that may go idle.
void TrimThreadHeap();
constexpr std::chrono::seconds kTrimPeriod(2);

// Fresh pages that can grow without being copied, which the allocator's blocks cannot. Running out
// of them is as for `operator new`.
void* MapPages(size_t size);
void* RemapPages(void* pages, size_t size, size_t new_size);
void UnmapPages(void* pages, size_t size);

// Such as "jemalloc-5.3.0".
std::string AllocatorName();
std::string AllocatorReport();

// Small blocks lie in slabs of a few pages. A slab has blocks of one size and belongs to one arena,
// and the slabs of one size in one arena are a bin. This is how many bytes of slabs the bins could
// do without if their blocks lay close together. It takes about 0.1 ms for each arena in use.
uint64_t SurplusBytes();

// The pages of those slabs: in each bin the ones that it would fill last, so that what moves out of
// them fills the others.
class SurplusPages {
 public:
  // Takes time in the number of the bins' free blocks, which meanwhile nobody else can have.
  SurplusPages();
  ~SurplusPages();

 private:
  friend class Repacking;
  struct Arenas;

  std::unique_ptr<Arenas> arenas_;
};

// Surplus pages, for one thread to move blocks out of. A new block must come from the old one's
// bin, so from the first address that Has claims until this is destroyed, the thread bypasses its
// cache of free blocks, and allocates in the arena of the last address claimed. Beginning and
// ending that takes some microseconds.
class Repacking final : public PageSet {
 public:
  explicit Repacking(const SurplusPages& pages) : pages_(pages) {}
  Repacking(const Repacking&) = delete;
  Repacking& operator=(const Repacking&) = delete;
  ~Repacking();

  bool Has(const void* address) const override;

 private:
  const SurplusPages& pages_;
  mutable std::optional<unsigned> own_arena_;  // Set while the cache is bypassed.
  mutable unsigned arena_ = 0;
};

}  // namespace holdfast
