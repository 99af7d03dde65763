// Three groups that move slots among themselves under faults. A seed decides everything.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "tests/cluster/move/simulated_primary.h"

namespace holdfast::moves {

struct MoveHistory {
  std::string violation;  // The first property that was broken, or nothing.
  uint64_t writes = 0;    // Those that were acknowledged.
  std::map<Phase, uint64_t> ends;
  // By the phase that a move was in, which the deposed primary took part in.
  std::map<Phase, uint64_t> source_failovers;
  std::map<Phase, uint64_t> target_failovers;

  bool operator==(const MoveHistory&) const = default;
};

MoveHistory RunMoveHistory(uint64_t seed, PlantedBug bug = PlantedBug::kNone);

}  // namespace holdfast::moves
