#pragma once

#include <cstddef>
#include <cstdint>

#include "replication/consensus/timing.h"
#include "replication/consensus/types.h"

namespace holdfast::consensus {

struct Options {
  NodeId id = kNobody;
  uint64_t seed = 0;
  // As Redis's replica-priority: lower is preferred, and 0 leads only while no other node can.
  uint32_t priority = 100;
  // While leading, asks the others to report what they have written, ahead of their syncs.
  bool counts_written = false;
  Timing timing;

  // One entry may exceed either limit in bytes.
  uint64_t max_append_bytes = uint64_t{1} << 20;
  size_t max_append_entries = 1024;
  // Sent to one peer and not yet synced there.
  uint64_t max_inflight_bytes = uint64_t{32} << 20;
  size_t max_inflight_entries = 8192;
};

}  // namespace holdfast::consensus
