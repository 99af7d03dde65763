// Which groups hold the data that a node serves: its own, or those of its cluster.
#pragma once

#include <string>
#include <vector>

#include "storage/keyspace/slot_set.h"
#include "tools/cli/remote.h"

namespace holdfast::cli {

struct SlotOwner {
  std::string group_id;
  std::vector<Remote> members;
  SlotSet slots;
};

struct Ownership {
  bool clustered = false;
  std::vector<SlotOwner> owners;  // Together they have every slot.
};

Result<bool> InClusterMode(const Remote& node);
Result<Ownership> AskOwnership(const Remote& node);

// Asks each member in turn.
Result<Remote> PrimaryOf(const SlotOwner& owner);

// A field of what INFO says, or an empty string.
std::string InfoField(std::string_view info, std::string_view name);

}  // namespace holdfast::cli
