#pragma once

#include <mutex>
#include <optional>

#include "replication/followers/feeds.h"
#include "replication/followers/upstream.h"
#include "replication/log/applier.h"
#include "replication/log/disk_watch.h"
#include "replication/membership/handover.h"
#include "replication/membership/placement.h"

namespace holdfast {

// Puts together what a group says about itself, from parts that it only reads. Any thread may call
// it, but not under the driver's lock.
class StatusReporter {
 public:
  struct Sources {
    const GroupOptions& options;
    const Store& store;
    const Driver& driver;
    const Snapshotter& snapshotter;
    const Primary& primary;
    const Applier& applier;
    const DiskWatch& disk_watch;
    const LocalMember& local;
    const Mesh& mesh;
    const Feeds& feeds;
    const Upstream& upstream;
    const Placement& placement;
    const Handover& handover;
  };

  StatusReporter(Sources sources, StateMachine& machine) : from_(sources), machine_(machine) {}

  GroupStatus status() const;
  // One that this node is in touch with, and only one that can serve: Sentinel clients connect to
  // it the moment that it is named.
  std::optional<Address> PrimaryAddress() const;
  // Tells the state machine, if more has changed than that the log has grown.
  void Publish();

 private:
  // For a member whose core has stopped, and so hears no heartbeats.
  std::optional<Address> PrimaryByPeers() const;
  void DescribeMembers(GroupStatus& status) const;
  void DescribeReadReplicas(GroupStatus& status) const;
  void DescribeStorage(GroupStatus& status) const;

  const Sources from_;
  StateMachine& machine_;
  std::mutex mutex_;  // Before the locks of all sources.
  std::optional<GroupStatus> published_;
};

}  // namespace holdfast
