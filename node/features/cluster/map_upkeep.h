#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/worker.h"
#include "cluster/gossip.h"
#include "node/features/cluster/cluster.h"

namespace holdfast {

// Keeps the map current. On a primary it describes the group, gossips, and logs what it hears,
// which is how replicas learn it. A node without a primary gossips for itself.
class MapUpkeep {
 public:
  MapUpkeep(Node& node, Cluster& cluster);

  void Start();
  void Stop();
  // The map or the group has changed. Any thread.
  void Notify();

 private:
  // A thread each, so that a group that does not answer delays no other.
  struct Lane {
    explicit Lane(size_t index) : gossip(index) {}

    GossipLane gossip;
    Worker worker;
  };

  void Round();
  void OpenLanes(const SlotMap& map);
  void Travel(Lane& lane);
  // Logs the map, and what follows from it for this group.
  Status Record(Work& work, uint64_t replica_group);

  Node& node_;
  Cluster& cluster_;
  Cluster::View logged_;  // The last view that this primary logged.
  std::mutex mutex_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  Worker worker_;
};

// Sends a message to a group's primary, and learns from its answer. Blocks.
Result<GossipMessage> Tell(Cluster& cluster, GroupId group, const GossipMessage& request);

}  // namespace holdfast
