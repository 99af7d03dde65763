// A cluster that forms from `cluster-nodes`.
//
// A group that finds a listed node in a cluster joins that cluster. Otherwise the first listed
// group founds one, but only once every listed group has bindingly said that it is in none. So
// wiped groups never found a second cluster beside one that lives, whichever nodes are down.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "node/features/cluster/membership/enrolment.h"

namespace holdfast {

class LiveSettings;

// For the primary of a group that is in no cluster. One thread at a time, and not a shard's.
class Forming {
 public:
  Forming(LiveSettings& settings, GroupHandle& group, ClusterState& cluster, Enrolment& enrolment)
      : settings_(settings), group_(group), cluster_(cluster), enrolment_(enrolment) {}

  // One attempt to found or join the cluster. A trouble that lasts is logged.
  void Attempt();

 private:
  Status TryToForm();
  Result<Introduction> MeetGroup(const std::vector<Address>& nodes, bool binding);
  Status FoundListed(const std::vector<std::vector<Address>>& groups);

  LiveSettings& settings_;
  GroupHandle& group_;
  ClusterState& cluster_;
  Enrolment& enrolment_;
  std::string complaint_;
  std::chrono::nanoseconds complain_at_{};
};

}  // namespace holdfast
