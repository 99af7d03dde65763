// Chooses the slots to move so that groups even out. Pure functions, for any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace holdfast {

// Groups are numbered from 0, and so are slots.
struct Distribution {
  std::vector<size_t> owners;  // By slot.
  // By group: whether it is to end up with no slots. At least one is not.
  std::vector<bool> drained;
};

// Both return the new owner of each slot. Planning again from that result changes nothing.

// Slot counts end up within one of each other, and no plan does that with fewer moves. Moved slots
// form few ranges.
std::vector<size_t> BalanceSlotCounts(const Distribution& now);

// Moves the heaviest slots that fit, until each group's weight is within `tolerance` (a fraction)
// of a fair share, or no move of one slot brings such a group closer to another. A slot heavier
// than a fair share gets a group to itself. A slot of no weight moves only off a drained group.
std::vector<size_t> BalanceWeights(const Distribution& now, const std::vector<uint64_t>& weights,
                                   double tolerance);

}  // namespace holdfast
