#pragma once

#include <string>

#include "replication/followers/upstream.h"
#include "replication/group/status_reporter.h"
#include "replication/log/persister.h"
#include "replication/membership/placement.h"

namespace holdfast {

// Changes which group this node belongs to: it follows a source, or founds a group of one. One
// thread at a time may call it: the applier at the start, and then that of the operations. All
// calls block.
class GroupChanges {
 public:
  GroupChanges(const GroupOptions& options, const Store& store, Driver& driver,
               Persister& persister, Snapshotter& snapshotter, Primary& primary,
               const LocalMember& local_member, Upstream& upstream, Placement& placement,
               StatusReporter& status);

  // Whether the node has been nothing but an empty single node. Ask before the core runs.
  bool NeverUsed() const;
  // Fits the stored identity to the options, once the store can be written.
  Status SettleIdentity(bool never_used);

  // As Group::Follow and Group::Recover.
  Status StartFollowing(const Address& source);
  Status StopFollowing();
  Status Recover();

 private:
  Status BecomeSingle(const std::string& address = "");
  Status AwaitServing();

  const GroupOptions& options_;
  const Store& store_;
  Driver& driver_;
  Persister& persister_;
  Snapshotter& snapshotter_;
  Primary& primary_;
  const LocalMember& local_;
  Upstream& upstream_;
  Placement& placement_;
  StatusReporter& status_;
};

}  // namespace holdfast
