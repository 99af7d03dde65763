#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/worker.h"
#include "cluster/gossip.h"
#include "node/features/cluster/bus/bus.h"
#include "node/features/cluster/record/cluster_state.h"

namespace holdfast {

class Forming;

// Keeps the map current. On a primary it describes the group, gossips, and logs what it hears,
// which is how replicas learn it. A node without a primary gossips for itself.
class MapUpkeep final : private ClusterObserver {
 public:
  MapUpkeep(Engine& engine, ClusterState& cluster, Bus& bus, Forming& forming);

  // For the thread that starts and stops the server.
  void Start();
  void Stop();

 private:
  // A thread each, so that a group that does not answer delays no other.
  struct Lane {
    explicit Lane(size_t index) : gossip(index) {}

    GossipLane gossip;
    Worker worker;
  };

  void ViewChanged() override;

  void Round();
  void OpenLanes(const SlotMap& map);
  void Travel(Lane& lane);
  // Logs the map, and what follows from it for this group.
  Status Record(Work& work, uint64_t replica_group);

  Engine& engine_;
  ClusterState& cluster_;
  Bus& bus_;
  Forming& forming_;
  ClusterState::View logged_;  // The last view that this primary logged.
  std::mutex mutex_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  Worker worker_;
};

}  // namespace holdfast
