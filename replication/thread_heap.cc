#include "replication/thread_heap.h"

#include "replication/worker.h"

// Null in a program that has another allocator.
extern "C" [[gnu::weak]] void mi_collect(bool force);  // NOLINT(readability-identifier-naming)

namespace holdfast {

void TrimThreadHeap() {
  thread_local std::chrono::nanoseconds due{};
  const std::chrono::nanoseconds now = BootTime();
  if (mi_collect == nullptr || now < due) return;
  due = now + std::chrono::seconds(1);
  mi_collect(false);
}

}  // namespace holdfast
