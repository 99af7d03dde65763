#include "node/allocator.h"

#include <mimalloc.h>
#include <unistd.h>

#include <fstream>

namespace holdfast {

uint64_t ResidentBytes() {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

void ReleaseFreePages() {}

std::string AllocatorReport() { return "This build uses a sanitizer's allocator.\n"; }

#else

void ReleaseFreePages() { mi_collect(true); }

std::string AllocatorReport() {
  std::string report;
  mi_stats_print_out([](const char* text, void* out) { *static_cast<std::string*>(out) += text; },
                     &report);
  return report;
}

#endif

}  // namespace holdfast
