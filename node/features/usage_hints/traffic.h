#pragma once

#include <atomic>
#include <cstdint>

namespace holdfast {

// The bytes of hints that have passed between this node and others. Any thread.
struct HintTraffic {
  std::atomic<uint64_t> sent = 0;
  std::atomic<uint64_t> received = 0;
};

}  // namespace holdfast
