// Starting a slot move and seeing it through. The move itself runs in the servers, and goes on if
// this program ends.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/cli/cluster/group_link.h"

namespace holdfast::cli {

// A group's latest outgoing move, from CLUSTER MOVES.
struct MoveReport {
  int64_t id = 0;
  std::string target;
  SlotSet slots;
  std::string phase;
  std::string reason;  // Why it failed.
  int64_t keys = 0;
  int64_t total_keys = 0;
  int64_t bytes = 0;
  int64_t pause_us = 0;

  // The target serves the slots.
  bool Arrived() const { return phase == "cleaning" || phase == "done"; }
  // The source still does, and the move is over.
  bool Failed() const { return phase == "aborted" || phase == "refused" || phase == "cancelled"; }
  bool Running() const { return id != 0 && !Arrived() && !Failed(); }
  std::string Progress() const;
};

// Its ID is 0 if the group has never moved a slot.
Result<MoveReport> AskMove(GroupLink& source);

// Returns once `target` serves the slots. Starts the move again if a fault aborts it, and prints
// its progress. `rate` is in bytes per second, or 0.
Status Transfer(GroupLink& source, GroupLink& target, const SlotSet& slots, uint64_t rate);

}  // namespace holdfast::cli
