// Cluster mode. Each subfolder includes only those above it:
//
//   record/      what the group has stored and heard of its cluster
//   bus/         requests between groups
//   membership/  how groups enter and leave, and gossip
//   moves/       slot moves
//   fanout/      pub/sub beyond one group
//   redirects/   whether a request belongs on this node
#pragma once

#include <atomic>
#include <memory>

#include "base/result.h"
#include "node/engine/engine_observer.h"
#include "node/features/cluster/bus/bus.h"
#include "node/features/cluster/record/cluster_state.h"
#include "node/features/group_handle.h"

namespace holdfast {

class Dispatcher;
class Engine;
class Enrolment;
class Mover;
class PubSub;
class Scripting;
class SlotLoad;

// This node's part in a cluster. On a standalone node it only refuses a cluster's data, and says
// why the commands do not work.
class Cluster final : private EngineObserver {
 public:
  using View = ClusterState::View;

  Cluster(Dispatcher& dispatcher, GroupHandle& group, PubSub& pubsub, Scripting& scripting);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster() override;

  // For the server. They do nothing on a standalone node.

  // Before the group opens.
  Status Configure(GroupOptions& options);
  // Once the workers and the group run.
  void Start();
  // While they still do. It stops the group too.
  void Stop();

  // Any thread.
  bool enabled() const { return parts_ != nullptr; }
  Group& group() const { return *group_; }

  // The rest is only for Cluster mode. Each part says who may call it.

  ClusterState& state();
  Bus& bus();
  Enrolment& enrolment();
  Mover& mover();
  SlotLoad& load();

  View view() { return state().view(); }

 private:
  struct Parts;

  Status Loaded(Work& work) override;
  Status WillLead(Work& work) override;
  Status Replayed(Work& work, bool whole) override;
  void LeadingChanged(bool leading) override;
  void StatusChanged(const GroupStatus& status) override;

  // Takes note of the record that the keyspace holds. The work has every shard, here and below.
  Status NoticeRecord(Work& work);
  // An error says why the node must not serve this data, with or without Cluster mode.
  Status CheckMode(Work& work) const;

  Engine& engine_;
  GroupHandle& group_;
  Scripting& scripting_;
  // Until then a replica's data may be what the group has since flushed, and is not judged.
  std::atomic<bool> caught_up_ = false;
  std::unique_ptr<Parts> parts_;
};

}  // namespace holdfast
