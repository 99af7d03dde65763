#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "base/operation_queue.h"
#include "cluster/founding.h"
#include "node/features/cluster/cluster.h"
#include "node/features/cluster/introduction.h"

namespace holdfast {

// How groups enter and leave a cluster. Each operation is for the primary, may be repeated, and
// changes nothing if it refuses.
class Enrolment {
 public:
  Enrolment(Node& node, Cluster& cluster);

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

  // One attempt to found or join the cluster that `cluster-nodes` describes. In forming.cc.
  void FormFromSettings();

 private:
  // A binding answer comes from the primary, and shows that the group is not entering a cluster.
  Result<Introduction> Meet(const Address& node, bool binding);
  Result<Introduction> Introduce(bool binding);
  // With the lock held.
  Status Enter(uint64_t cluster, const SlotMap& map, bool check_only);
  Status CheckGone(const GroupInfo& lost, bool force);

  Status TryToForm();
  Result<Introduction> MeetGroup(const std::vector<Address>& nodes, bool binding);
  Status FoundListed(const std::vector<std::vector<Address>>& groups);

  Node& node_;
  Cluster& cluster_;
  std::mutex entering_;
  std::string complaint_;
  std::chrono::nanoseconds complain_at_{};
  OperationQueue operations_;
};

}  // namespace holdfast
