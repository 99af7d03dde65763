#pragma once

#include <array>
#include <cstdint>
#include <ctime>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "node/command/stats.h"
#include "replication/group_status.h"

namespace holdfast {

class Diagnostics;
class Engine;

// Why clients should not be sent to the node, or nothing.
std::string_view WhyNotReady(const Engine& engine, const GroupStatus& group);

// The entries that a member lacks of what has committed. Only the primary knows.
uint64_t LagOf(const MemberStatus& member, const GroupStatus& group);

// The figures of a node at one moment. Any thread may take them, without waiting for a shard.
struct Vitals {
  using Histogram = LatencyHistogram::PowersOfTwo;

  struct OfCommand {
    std::string_view name;
    uint64_t calls = 0;
    uint64_t errors = 0;
    uint64_t ns = 0;
  };
  struct OfShard {
    size_t keys = 0;
    size_t memory = 0;
    uint64_t lookups = 0;
    int64_t cpu_ns = 0;  // Of its thread, which also serves sockets.
  };
  struct OfDatabase {
    int db = 0;
    size_t keys = 0;
    size_t expiring = 0;
  };

  Vitals(const Diagnostics& diagnostics, std::span<const clockid_t> shard_clocks);

  int64_t monotonic_ns;
  GroupStatus group;
  std::vector<OfCommand> commands;  // Those that have been used.
  OfCommand all_commands;
  Histogram latencies{};
  uint64_t hits;
  uint64_t misses;
  std::vector<OfShard> shards;
  std::vector<OfDatabase> databases;  // Those that have keys.
};

}  // namespace holdfast
