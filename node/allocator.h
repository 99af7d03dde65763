// The process's memory, as the allocator and the kernel see it. Any thread.
#pragma once

#include <cstdint>
#include <string>

namespace holdfast {

uint64_t ResidentBytes();

// Up to this many further bytes come from transparent huge pages, where the kernel has them.
// Lookups in a big keyspace are a fifth faster so. Call it once.
void PreferHugePages(size_t bytes);

// Gives the calling thread's free pages back to the system.
void ReleaseFreePages();

std::string AllocatorReport();

}  // namespace holdfast
