#include "base/allocator.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <new>
#include <utility>
#include <vector>

#include "base/result.h"

namespace holdfast {

uint64_t ResidentBytes() {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

struct SurplusPages::Arenas {
  absl::flat_hash_map<uintptr_t, unsigned> by_page;
};

SurplusPages::~SurplusPages() = default;

}  // namespace holdfast

#ifndef HOLDFAST_JEMALLOC

namespace holdfast {

void ConfigureAllocator() {}

void ReleaseFreePages() {}

void SetPromptRelease(bool /*on*/) {}

void TrimThreadHeap() {}

// The sanitizers do not follow a mapping that moves.
void* MapPages(size_t size) { return ::operator new(size); }

void* RemapPages(void* pages, size_t size, size_t new_size) {
  if (new_size <= size) return pages;
  void* moved = std::memcpy(MapPages(new_size), pages, size);
  UnmapPages(pages, size);
  return moved;
}

void UnmapPages(void* pages, size_t /*size*/) { ::operator delete(pages); }

std::string AllocatorName() { return "sanitizer"; }

std::string AllocatorReport() { return "This build uses a sanitizer's allocator.\n"; }

uint64_t SurplusBytes() { return 0; }

SurplusPages::SurplusPages() = default;

Repacking::~Repacking() = default;

bool Repacking::Has(const void* /*address*/) const { return false; }

}  // namespace holdfast

#else

#include <jemalloc/jemalloc.h>

// jemalloc reads this before the first allocation, and then MALLOC_CONF from the environment.
const char* malloc_conf = "dirty_decay_ms:500,muzzy_decay_ms:0,max_background_threads:1";

namespace holdfast {
namespace {

// No system has smaller pages, and a slab begins and ends with a page.
constexpr uintptr_t kPage = 4096;

template <typename T>
T Read(const std::string& name) {
  T value{};
  size_t size = sizeof value;
  INVARIANT(mallctl(name.c_str(), &value, &size, nullptr, 0) == 0);
  return value;
}

// Allocates nothing.
template <typename T>
void Write(const char* name, T value) {
  INVARIANT(mallctl(name, nullptr, nullptr, &value, sizeof value) == 0);
}

void* Mapped(void* pages) { return pages != MAP_FAILED ? pages : throw std::bad_alloc(); }

// It fails only if MALLOC_CONF has tied arenas to cores. A block then moves into its core's arena.
void AllocateIn(unsigned arena) { mallctl("thread.arena", nullptr, nullptr, &arena, sizeof arena); }

// Those that threads have used. The arena of huge blocks is not among them.
std::vector<unsigned> ArenasInUse() {
  Write<uint64_t>("epoch", 1);  // Takes the statistics anew.
  std::vector<unsigned> arenas;
  for (unsigned arena = 0, count = Read<unsigned>("opt.narenas"); arena < count; ++arena) {
    if (Read<bool>(fmt::format("arena.{}.initialized", arena))) arenas.push_back(arena);
  }
  return arenas;
}

struct SparseBin {
  unsigned arena;
  size_t block_bytes;
  size_t slab_bytes;
  size_t free_blocks;

  size_t SurplusSlabs() const { return free_blocks * block_bytes / slab_bytes; }
};

std::vector<SparseBin> SparseBins() {
  std::vector<SparseBin> bins;
  const std::vector<unsigned> arenas = ArenasInUse();
  for (unsigned index = 0, count = Read<unsigned>("arenas.nbins"); index < count; ++index) {
    const auto block_bytes = Read<size_t>(fmt::format("arenas.bin.{}.size", index));
    const auto slab_bytes = Read<size_t>(fmt::format("arenas.bin.{}.slab_size", index));
    const auto blocks_per_slab = Read<uint32_t>(fmt::format("arenas.bin.{}.nregs", index));
    for (const unsigned arena : arenas) {
      const std::string stats = fmt::format("stats.arenas.{}.bins.{}.", arena, index);
      const size_t blocks = Read<size_t>(stats + "curslabs") * blocks_per_slab;
      // It can be more, if another thread has taken the statistics anew between the two.
      const size_t used = std::min(blocks, Read<size_t>(stats + "curregs"));
      const SparseBin bin{arena, block_bytes, slab_bytes, blocks - used};
      if (bin.SurplusSlabs() != 0) bins.push_back(bin);
    }
  }
  return bins;
}

// Calls `visit` with the address of each free block, first for the one that the bin would hand out
// last. jemalloc has no documented way to list them, so this allocates and frees them all.
template <typename Visit>
void VisitFreeBlocks(const SparseBin& bin, Visit visit) {
  struct Taken {
    Taken* previous;
  };
  Taken* last = nullptr;
  for (size_t i = 0; i < bin.free_blocks; ++i) {
    void* block = mallocx(bin.block_bytes, MALLOCX_ARENA(bin.arena) | MALLOCX_TCACHE_NONE);
    if (block == nullptr) break;
    last = new (block) Taken{last};
  }
  while (last != nullptr) {
    visit(reinterpret_cast<uintptr_t>(last));
    sdallocx(std::exchange(last, last->previous), bin.block_bytes, MALLOCX_TCACHE_NONE);
  }
}

}  // namespace

void ConfigureAllocator() {
  // A huge page is resident as a whole, and the thread that first touches one may wait for 20 ms.
  prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
  // Otherwise the threads that allocate would give pages back, and an idle process none.
  Write("background_thread", true);
}

void ReleaseFreePages() {
  const std::string name = fmt::format("arena.{}.purge", MALLCTL_ARENAS_ALL);
  INVARIANT(mallctl(name.c_str(), nullptr, nullptr, nullptr, 0) == 0);
}

void SetPromptRelease(bool on) {
  const ssize_t delay_ms = on ? 0 : Read<ssize_t>("opt.dirty_decay_ms");
  for (const unsigned arena : ArenasInUse()) {
    Write(fmt::format("arena.{}.dirty_decay_ms", arena).c_str(), delay_ms);
  }
}

void TrimThreadHeap() {
  thread_local std::chrono::steady_clock::time_point due;
  const auto now = std::chrono::steady_clock::now();
  if (now < due) return;
  due = now + kTrimPeriod;
  // It fails only if MALLOC_CONF has turned the caches off.
  mallctl("thread.tcache.flush", nullptr, nullptr, nullptr, 0);
}

void* MapPages(size_t size) {
  return Mapped(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

void* RemapPages(void* pages, size_t size, size_t new_size) {
  return Mapped(mremap(pages, size, new_size, MREMAP_MAYMOVE));
}

void UnmapPages(void* pages, size_t size) { munmap(pages, size); }

std::string AllocatorName() {
  const std::string version = Read<const char*>("version");
  return "jemalloc-" + version.substr(0, version.find('-'));
}

std::string AllocatorReport() {
  std::string report;
  malloc_stats_print([](void* out, const char* text) { *static_cast<std::string*>(out) += text; },
                     &report, /*opts=*/"a");  // All arenas as one.
  return report;
}

uint64_t SurplusBytes() {
  uint64_t bytes = 0;
  for (const SparseBin& bin : SparseBins()) bytes += bin.SurplusSlabs() * bin.slab_bytes;
  return bytes;
}

// Where in its slab a block lies is unknown, so this takes every page that the slab could have.
SurplusPages::SurplusPages() : arenas_(std::make_unique<Arenas>()) {
  for (const SparseBin& bin : SparseBins()) {
    size_t slabs_left = bin.SurplusSlabs();
    uintptr_t first = 0;  // The pages in which the latest slab's other free blocks can lie.
    uintptr_t end = 0;
    uintptr_t previous_page = 0;
    VisitFreeBlocks(bin, [&](uintptr_t block) {
      const uintptr_t page = block / kPage;
      if (std::exchange(previous_page, page) == page) return;
      const uintptr_t lowest = (block + bin.block_bytes - bin.slab_bytes + kPage - 1) / kPage;
      if (page < first || page >= end) {
        if (slabs_left == 0) return;
        --slabs_left;
        first = lowest;
        end = page + 1;
      }
      for (uintptr_t each = lowest; each < page + bin.slab_bytes / kPage; ++each) {
        arenas_->by_page[each] = bin.arena;
      }
    });
  }
}

Repacking::~Repacking() {
  if (!own_arena_) return;
  AllocateIn(*own_arena_);
  Write("thread.tcache.enabled", Read<bool>("opt.tcache"));
}

bool Repacking::Has(const void* address) const {
  const auto& by_page = pages_.arenas_->by_page;
  const auto found = by_page.find(reinterpret_cast<uintptr_t>(address) / kPage);
  if (found == by_page.end()) return false;
  if (!own_arena_) {
    own_arena_ = arena_ = Read<unsigned>("thread.arena");
    Write("thread.tcache.enabled", false);
  }
  if (arena_ != found->second) AllocateIn(arena_ = found->second);
  return true;
}

}  // namespace holdfast

#endif
