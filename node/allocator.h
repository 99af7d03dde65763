// The process's memory, as the allocator and the kernel see it. Any thread.
#pragma once

#include <cstdint>
#include <string>

namespace holdfast {

uint64_t ResidentBytes();

// Gives the calling thread's free pages back to the system.
void ReleaseFreePages();

std::string AllocatorReport();

}  // namespace holdfast
