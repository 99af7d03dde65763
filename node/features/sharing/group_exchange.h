#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/slot_map.h"
#include "node/features/sharing/shared_log.h"

namespace holdfast {

class Cluster;

// Carries users and settings between the groups of a cluster. Each item has a version, and the
// higher wins, so records merge to the same result in any order. Every call blocks.
class GroupExchange {
 public:
  GroupExchange(Cluster& cluster, SharedState& state, SharedLog& log);

  // Gives `items` to every other group, and takes what they have that is newer. The error is for a
  // client.
  Status Spread(const SharedItems& items);
  // On the primary, about once a second. It compares records with one other group, or with all if
  // this one may have missed something.
  void Compare(bool leading);
  // Whether every other group was last seen to run a release that shares.
  bool all_take_part() const { return all_take_part_; }

 private:
  std::vector<GroupId> OtherGroups() const;
  Status ExchangeWith(const std::vector<GroupId>& groups, const SharedItems& items);
  Result<std::string> Answer(std::string_view request);
  Status Take(const SharedItems& items);

  Cluster& cluster_;
  SharedState& state_;
  SharedLog& log_;
  std::atomic<bool> all_take_part_ = false;
  std::vector<GroupId> compared_;  // While this node led. Only Compare uses it.
};

}  // namespace holdfast
