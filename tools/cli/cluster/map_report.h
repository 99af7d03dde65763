// What one node knows of its cluster, from HOLDFAST CLUSTER-MAP.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/keyspace/slot_set.h"
#include "tools/cli/remote.h"

namespace holdfast::cli {

struct ListedGroup {
  std::string id;
  std::vector<HostPort> members;  // The last known primary is the first.
  SlotSet slots;

  bool operator==(const ListedGroup&) const = default;
};

struct ListedClaim {
  SlotRange slots;
  std::string owner;
  int64_t epoch = 0;

  bool operator==(const ListedClaim&) const = default;
};

struct MapReport {
  Remote node;
  std::string cluster_id;  // Empty if the node is in no cluster.
  std::string group_id;
  // By the group's own log, which alone decides what it serves. The rest is hearsay.
  SlotSet owned;
  std::vector<ListedGroup> groups;
  std::vector<ListedClaim> claims;

  // `name` is a group's ID in either length, or the address of one of its members.
  Result<ListedGroup> Find(std::string_view name) const;
  // On the cluster, its groups and the owner of each slot.
  bool Agrees(const MapReport& other) const;
};

Result<MapReport> AskMap(const Remote& node);
Result<MapReport> ReadMap(const Remote& node, const Value& reply);

// Asks the node that the options name, and fails if it is in no cluster.
Result<MapReport> AskClusterMap(const Arguments& arguments);

// Waits some seconds for every node that answers to agree with `node`, and says so if one does not.
void AwaitAgreement(const Remote& node);

Result<SlotSet> ParseSlots(std::string_view text);

// As in "1 slot" or "2 slots".
std::string SlotCountText(const SlotSet& slots);

// As in "0-99,200", cut short if there are many ranges.
std::string BriefRanges(const SlotSet& slots);

}  // namespace holdfast::cli
