// A closed-loop load on a server at 127.0.0.1.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "tools/benchmark/pattern.h"

namespace holdfast {

enum class ItemOrder : uint8_t {
  kEach,  // Every item once, however long that takes.
  kUniform,
  kSkewed,  // By Zipf's law.
};

// Requests about the same items, which one connection sends in order.
using Sequence = std::vector<Exchange>;

struct LoadOptions {
  uint16_t port = 0;
  uint32_t pid = 0;  // The server's, if it is known.
  bool tls = false;
  std::vector<std::string> opening;       // A request that each connection begins with.
  std::vector<std::string> subscription;  // A request that each listener begins with.
  uint32_t listeners = 0;                 // More connections, which only read.
  std::vector<Sequence> sequences;        // Each is chosen at random.
  bool exact = true;                      // Or else any reply will do that is no error.
  uint32_t elements = 0;                  // As in a Shape.
  std::optional<Exchange> closing;        // Ends each pipeline, and is not counted.
  ItemOrder order = ItemOrder::kUniform;
  uint32_t items = 0;
  uint32_t connections = 0;
  uint32_t pipeline = 0;
  uint32_t threads = 1;  // At most one for each connection is used.
  double seconds = 0;
};

struct LoadReport {
  uint64_t operations = 0;
  uint64_t blanks = 0;  // Replies that were null or an empty array, unless the load is exact.
  double seconds = 0;
  double cpu_seconds = 0;         // Of the generator's busiest thread.
  double server_cpu_seconds = 0;  // Without opening and closing the connections.
  // From sending a pipeline to its last reply.
  uint64_t median_us = 0;
  uint64_t p99_us = 0;
  uint64_t p999_us = 0;
};

// Each connection sends a pipeline, waits for all its replies, and sends the next. Fails at the
// first byte that is not the expected one. In a load with sequences of several requests, no two
// connections have their first items in one collection.
Result<LoadReport> RunLoad(LoadOptions options);

}  // namespace holdfast
