#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cluster/record.h"

namespace holdfast {

class Bus;
class Enrolment;
class Fanout;
class Mover;
class Node;
class SlotLoad;
class MapUpkeep;
class Work;
struct GroupOptions;

// What a request between groups is about. The numbers are sent.
enum class Topic : uint8_t { kIntroduce, kGossip, kPublish, kMove, kShared, kCount };

// Hears of changes. No call may block, except Stopping.
class ClusterObserver {
 public:
  virtual ~ClusterObserver() = default;

  // After loading, and on a replica after an entry that changed one of the cluster's own keys. The
  // work has every shard, as in the next.
  virtual void Reloaded(Work& /*work*/) {}
  // On primaries and replicas. On a primary the change has yet to commit.
  virtual void OwnedChanged(Work& /*work*/, const SlotSet& /*gained*/, const SlotSet& /*lost*/) {}
  // Any thread.
  virtual void LeadingChanged(bool /*leading*/) {}
  // The shards and the group still run. It is time to join threads.
  virtual void Stopping() {}
};

// This node's part in a cluster. A standalone node has none.
class Cluster {
 public:
  using View = std::shared_ptr<const ClusterRecord>;
  // Has a thread to itself, and may block.
  using Handler = std::function<Result<std::string>(GroupId from, std::string_view request)>;

  explicit Cluster(Node& node);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  // Before the group starts.

  void Observe(ClusterObserver& observer) { observers_.push_back(&observer); }
  // The handler runs only on a primary, for callers in the same cluster.
  void Serve(Topic topic, Handler handler);
  Status Configure(GroupOptions& options);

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

  // These two block, so they are not for a shard's thread.

  // As Commits::Run.
  Status Commit(const std::function<Status(Work&)>& change);
  // Asks the group's primary. The timeout is for its answer.
  Result<std::string> Ask(GroupId group, Topic topic, std::string_view request,
                          std::chrono::nanoseconds timeout);

  Bus& bus() { return *bus_; }
  Enrolment& enrolment() { return *enrolment_; }
  Fanout& fanout() { return *fanout_; }
  Mover& mover() { return *mover_; }
  SlotLoad& load() { return *load_; }

  // For the machine and the server.

  void Start();
  void Stop();
  // Takes the record from the keyspace. The work has every shard.
  void Reload(Work& work, ClusterRecord stored);
  void SetLeading(bool leading);
  void StatusChanged(const GroupStatus& status);

 private:
  void Adopt(Work& work, View record, uint64_t commits_in);
  // With the lock held.
  void PublishCommitted();

  Node& node_;
  std::vector<ClusterObserver*> observers_;
  View record_;
  uint64_t given_up_in_ = 0;

  mutable std::mutex mutex_;
  View view_;
  std::deque<std::pair<uint64_t, View>> uncommitted_;  // With their epochs.
  std::shared_ptr<const GroupStatus> group_status_;

  std::unique_ptr<Bus> bus_;
  std::unique_ptr<Enrolment> enrolment_;
  std::unique_ptr<MapUpkeep> upkeep_;
  std::unique_ptr<Fanout> fanout_;
  std::unique_ptr<SlotLoad> load_;
  std::unique_ptr<Mover> mover_;
};

// Takes note of the cluster record that the keyspace holds, after loading or replay. The work has
// every shard, here and below.
Status NoticeClusterRecord(Work& work);
// An error says why the node must not serve this data, with or without Cluster mode.
Status CheckClusterMode(Work& work);

}  // namespace holdfast
