#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/result.h"
#include "cluster/record.h"
#include "replication/group_status.h"

namespace holdfast {

class Engine;
class Work;
struct Hold;

// Hears of changes. No call may block.
class ClusterObserver {
 public:
  virtual ~ClusterObserver() = default;

  // After loading, and on a replica after an entry that changed one of the cluster's own keys. The
  // work has every shard, as in the next.
  virtual void Reloaded(Work& /*work*/) {}
  // On primaries and replicas. On a primary the change has yet to commit.
  virtual void OwnedChanged(Work& /*work*/, const SlotSet& /*gained*/, const SlotSet& /*lost*/) {}
  // On worker 0, once a loss of slots shows in the view, or never will.
  virtual void SlotsLeft() {}
  // Any thread. The view or the group's status may be new.
  virtual void ViewChanged() {}
};

// The group's record of its cluster, and what this node has heard beyond that.
class ClusterState {
 public:
  using View = std::shared_ptr<const ClusterRecord>;

  explicit ClusterState(Engine& engine);
  ClusterState(const ClusterState&) = delete;
  ClusterState& operator=(const ClusterState&) = delete;

  // Before any worker runs.
  void Observe(ClusterObserver& observer) { observers_.push_back(&observer); }

  // Within a Work that has a shard. The record is changed only with every shard, so all work sees
  // the change in one place. It may have yet to commit.

  bool Owns(uint16_t slot) const { return record_->owned.Has(slot); }
  const ClusterRecord& record(const Work& /*work*/) const { return *record_; }
  // The log's epoch in which slots were last given up.
  uint64_t given_up_in() const { return given_up_in_; }

  // Within a Work that has every shard, on the primary. Nobody hears of a change before it commits.

  Status GiveUp(Work& work, const SlotSet& slots, GroupId target, uint64_t epoch);
  // Only once their owner's give-up has committed.
  Status TakeOver(Work& work, const SlotSet& slots, uint64_t epoch);
  Status SetMoving(Work& work, bool moving);
  Status Store(Work& work, ClusterRecord changed);

  // Any thread.

  // The committed record, with all that has been heard since in its map.
  View view();
  std::shared_ptr<const SlotMap> map();
  // `news` must have committed in the groups that it speaks of.
  void Learn(const SlotMap& news);
  // The group's members and primary, as of their last change.
  std::shared_ptr<const GroupStatus> group_status() const;

  // As Commits::Run. It blocks, so it is not for a shard's thread.
  Status Commit(const std::function<Status(Work&)>& change);

  // What the engine reports.

  // Takes the record from the keyspace. The work has every shard.
  void Reload(Work& work, ClusterRecord stored);
  // After all work of the term, and before the next begins.
  void EndTerm();
  void StatusChanged(const GroupStatus& status);

 private:
  void Adopt(Work& work, View record, const Hold& commit);
  // With the lock held.
  void PublishCommitted();
  void AnnounceView();

  Engine& engine_;
  std::vector<ClusterObserver*> observers_;
  View record_;
  uint64_t given_up_in_ = 0;

  mutable std::mutex mutex_;
  View view_;
  // With their epochs. A Hold would not do: it is lost when its term ends, even if it committed,
  // and a node that keeps its data as a replica still has to show such a record.
  std::deque<std::pair<uint64_t, View>> uncommitted_;
  std::shared_ptr<const GroupStatus> group_status_;
};

// The record that the keyspace holds. The work has every shard.
Result<ClusterRecord> StoredClusterRecord(Work& work);

}  // namespace holdfast
