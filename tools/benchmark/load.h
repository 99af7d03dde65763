// A closed-loop load on a server at 127.0.0.1, from the calling thread.
#pragma once

#include <cstdint>

#include "storage/result.h"

namespace holdfast {

enum class LoadKind : uint8_t {
  kFill,  // Sets every key once, however long that takes.
  kGet,   // Reads keys at random; they must have been filled.
  kSet,
};

struct LoadOptions {
  uint16_t port = 0;
  LoadKind kind = LoadKind::kFill;
  uint32_t keys = 0;
  uint32_t value_size = 0;
  uint32_t connections = 0;
  uint32_t pipeline = 0;
  double seconds = 0;
};

struct LoadReport {
  uint64_t operations = 0;
  double seconds = 0;
  double cpu_seconds = 0;  // Of the generator.
  // From sending a pipeline to its last reply.
  uint64_t median_us = 0;
  uint64_t p99_us = 0;
};

// Each connection sends a pipeline, waits for all its replies, and sends the next. Fails at the
// first byte that is not the expected one.
Result<LoadReport> RunLoad(const LoadOptions& options);

}  // namespace holdfast
