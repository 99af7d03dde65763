#pragma once

#include <functional>
#include <mutex>

#include "base/operation_queue.h"
#include "cluster/founding.h"
#include "node/features/cluster/bus/bus.h"
#include "node/features/cluster/membership/introduction.h"
#include "node/features/cluster/record/cluster_state.h"
#include "node/features/group_handle.h"

namespace holdfast {

// How groups enter and leave a cluster. Each operation is for the primary, may be repeated, and
// changes nothing if it refuses.
class Enrolment {
 public:
  Enrolment(Engine& engine, GroupHandle& group, ClusterState& cluster, Bus& bus);

  void Start() { operations_.Start(); }
  void Stop() { operations_.Stop(); }
  // Runs one of the operations below, which block, on a thread of its own. Any thread.
  void Post(std::function<Status()> operation, OperationQueue::Done done);

  // Takes this group's part of the plan.
  Status Found(const FoundingPlan& plan, bool check_only);
  Status Join(const Address& seed);
  Status Forget(GroupId id);
  // Takes the slots of a group whose data is gone. Without `force`, most of its addresses must
  // answer as wiped, which proves that it cannot come back.
  Status TakeOver(GroupId lost, bool force);

  // A binding answer comes from the primary, and shows that the group is not entering a cluster.
  Result<Introduction> Meet(const Address& node, bool binding);
  Result<Introduction> Introduce(bool binding);
  // Enters the cluster that `meet` finds, if any, and returns whether it did. No binding answer
  // comes between hearing of it and entering.
  Result<bool> EnterIfMet(const std::function<Result<Introduction>()>& meet);

 private:
  // With the lock held.
  Status Enter(uint64_t cluster, const SlotMap& map, bool check_only);
  Status CheckGone(const GroupInfo& lost, bool force);

  Engine& engine_;
  GroupHandle& group_;
  ClusterState& cluster_;
  Bus& bus_;
  std::mutex entering_;
  OperationQueue operations_;
};

}  // namespace holdfast
