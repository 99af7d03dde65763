#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tools/cli/transfer/lane.h"

namespace holdfast::cli {

// What the node, group or cluster that an import goes to can take, and what it has.
struct TargetFacts {
  int databases = 0;
  uint64_t max_element = 0;
  uint64_t max_memory = 0;  // Of one group; 0 for no limit.
  uint64_t max_lua_memory = 0;
  uint64_t keys = 0;
  int64_t evicted_keys = 0;
  std::map<std::string, std::string> libraries;  // Sources, by name.
};

Result<TargetFacts> AskFacts(const Ownership& ownership);

// Runs each operation once, on the group that owns its slot, in the order given for that slot. It
// holds two batches for each group: one on its way, and the next. One thread at a time.
class Target {
 public:
  // Hears of an operation that failed. An error from it ends the import.
  using OnFailure = std::function<Status(const ImportOperation&, const Status& error)>;

  Target(Ownership ownership, OnFailure on_failure);

  bool clustered() const { return clustered_; }
  // While it is set, nothing expires on the target. Change it only when drained.
  void SetMirroring(bool mirroring) { mirroring_ = mirroring; }
  // Counts the operations that have run, but for those that removed what had expired.
  uint64_t changes() const { return changes_; }

  // Operations that are added with no other call in between run atomically, on one group.
  void Add(uint16_t slot, ImportOperation::Kind kind, int db, Args words);
  Status AddEverywhere(int db, Args words);
  // Sends the batches that are full, or have more than `floor_bytes` if that is more. Call it at
  // least every minute, or the groups forget the import.
  Status Pump(size_t floor_bytes = 0);
  // Returns once all that was added has run.
  Status Drain();
  // The same, and every group gets a batch, so each learns whether to hold its expiry.
  Status Announce();
  // Fails if a group has joined or left the cluster. One that joins gets keys before it hears of
  // the import, so it may let them expire, or miss a flush.
  Status CheckGroups() const;
  // Drops what has not been sent, and tries once to end the mirroring.
  void Abandon();

 private:
  struct Route {
    Lane lane;
    ImportBatch next;
  };

  void Adopt(Ownership ownership);
  Status Send(Route& route);
  Status Settle(Route& route);
  Status Reroute();

  const std::string name_;
  const bool clustered_;
  const OnFailure on_failure_;
  const std::set<std::string> first_groups_;
  std::list<Route> routes_;
  std::vector<Route*> route_of_slot_;
  bool mirroring_ = false;
  uint64_t changes_ = 0;
  // A group that has turned an operation away, and since when none has run.
  Route* misrouted_ = nullptr;
  std::optional<std::chrono::steady_clock::time_point> stuck_since_;
};

}  // namespace holdfast::cli
