#include "node/allocator.h"

#include <mimalloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <memory>

namespace holdfast {

uint64_t ResidentBytes() {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

void PreferHugePages(size_t /*bytes*/) {}

void ReleaseFreePages() {}

std::string AllocatorReport() { return "This build uses a sanitizer's allocator.\n"; }

#else

// mimalloc's own option for this would never give the pages back, so it gets an arena instead,
// which it takes for ordinary, uncommitted memory.
void PreferHugePages(size_t bytes) {
  constexpr size_t kAlignment = size_t{64} << 20;  // A multiple of mimalloc's segment size.
  const size_t size = (bytes / kAlignment + 1) * kAlignment;
  size_t mapped = size + kAlignment;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return;
  std::align(kAlignment, size, start, mapped);
  madvise(start, size, MADV_HUGEPAGE);
  mi_manage_os_memory(start, size, /*is_committed=*/false, /*is_large=*/false, /*is_zero=*/true,
                      /*numa_node=*/-1);
}

void ReleaseFreePages() { mi_collect(true); }

std::string AllocatorReport() {
  std::string report;
  mi_stats_print_out([](const char* text, void* out) { *static_cast<std::string*>(out) += text; },
                     &report);
  return report;
}

#endif

}  // namespace holdfast
