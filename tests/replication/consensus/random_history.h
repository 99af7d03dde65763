#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "tests/replication/consensus/world.h"

namespace holdfast::consensus {

struct History {
  std::string violation;  // Empty if the group stayed safe, and recovered.
  size_t elections = 0;
  size_t unready_leaders = 0;  // Busy or loading when they were elected.
  size_t entries = 0;
  size_t acknowledged_early = 0;  // Of the entries, before their commit.
  size_t snapshots = 0;
  size_t member_changes = 0;
  size_t transfers = 0;
  size_t lost_tails = 0;

  bool operator==(const History&) const = default;
};

// Runs a group through some seconds of writes and faults, all drawn from the seed. Then it ends the
// faults, and expects a new write to reach every member.
History RunRandomHistory(uint64_t seed, PlantedBug bug = PlantedBug::kNone);

}  // namespace holdfast::consensus
