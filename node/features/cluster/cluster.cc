#include "node/features/cluster/cluster.h"

#include <fmt/core.h>

#include "base/address.h"
#include "node/features/cluster/bus.h"
#include "node/features/cluster/enrolment.h"
#include "node/features/cluster/fanout.h"
#include "node/features/cluster/map_upkeep.h"
#include "node/features/cluster/own_group.h"
#include "node/features/cluster/slot_load.h"
#include "node/command/errors.h"
#include "node/features/cluster/moves/mover.h"
#include "node/engine/engine.h"
#include "node/features/scripting/scripts.h"
#include "node/engine/machine.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "replication/group.h"

namespace holdfast {
namespace {

Key RecordKey() { return {kSystemDb, "{cluster}:record"}; }

Result<ClusterRecord> StoredRecord(Work& work) {
  const Key key = RecordKey();
  const Entry* entry = work.KeyspaceOf(key).FindStored(key);
  if (entry == nullptr) return ClusterRecord();
  return ClusterRecord::Decode(entry->string());
}

Status CheckOnlyDatabaseZero(Work& work) {
  for (const Keyspace* keyspace : work.Keyspaces()) {
    for (const int db : keyspace->databases_in_use()) {
      if (db <= 0 || keyspace->DatabaseIfAny(db)->table.size() == 0) continue;
      return Error(
          fmt::format("database {} has keys, and a cluster has only database 0: start with "
                      "cluster-enabled no, and move or delete them",
                      db));
    }
  }
  return Ok();
}

}  // namespace

Cluster::Cluster(Node& node)
    : node_(node),
      record_(std::make_shared<const ClusterRecord>()),
      view_(record_),
      group_status_(std::make_shared<const GroupStatus>()),
      bus_(std::make_unique<Bus>(node, *this)),
      enrolment_(std::make_unique<Enrolment>(node, *this)),
      upkeep_(std::make_unique<MapUpkeep>(node, *this)),
      fanout_(std::make_unique<Fanout>(node, *this)),
      load_(std::make_unique<SlotLoad>(node.shard_count())),
      mover_(std::make_unique<Mover>(node, *this)) {
  for (const int shard : node.all_shards()) {
    node.shard(shard).keyspace().CountSlots(node.shard_count());
  }
}

Cluster::~Cluster() = default;

void Cluster::Serve(Topic topic, Handler handler) { bus_->Serve(topic, std::move(handler)); }

Status Cluster::Configure(GroupOptions& options) {
  options.answer_call = [this](std::string_view request) { return bus_->Answer(request); };
  return ConfigureOwnGroup(*node_.settings(), options);
}

void Cluster::Start() {
  enrolment_->Start();
  upkeep_->Start();
}

void Cluster::Stop() {
  for (ClusterObserver* observer : observers_) observer->Stopping();
  // This breaks the calls that the threads below may be waiting for.
  node_.group().Stop();
  enrolment_->Stop();
  upkeep_->Stop();
  fanout_->Stop();
}

Status Cluster::GiveUp(Work& work, const SlotSet& slots, GroupId target, uint64_t epoch) {
  ClusterRecord changed = *record_;
  if (const SlotSet foreign = slots - changed.owned; !foreign.empty()) {
    return Error(fmt::format("ERR slots {} are not this group's", foreign.Text()));
  }
  changed.map.Assign(slots, target, epoch);
  changed.owned -= slots;
  INVARIANT((slots - changed.map.SlotsOf(target)).empty());
  return Store(work, std::move(changed));
}

Status Cluster::TakeOver(Work& work, const SlotSet& slots, uint64_t epoch) {
  SlotMap news;
  news.Assign(slots, record_->self, epoch);
  Learn(news);
  ClusterRecord changed = *record_;
  changed.map.Merge(news);
  changed.owned |= slots;
  return Store(work, std::move(changed));
}

Status Cluster::SetMoving(Work& work, bool moving) {
  ClusterRecord changed = *record_;
  changed.moving = moving;
  return Store(work, std::move(changed));
}

Status Cluster::Store(Work& work, ClusterRecord changed) {
  INVARIANT(work.held().HasAll(node_.all_shards()));
  TRY(work.MayWrite());
  changed.owned &= changed.map.SlotsOf(changed.self);
  if (changed == *record_) return Ok();
  const Key key = RecordKey();
  Keyspace& keyspace = work.KeyspaceOf(key);
  keyspace.SetString(key, keyspace.Find(key), changed.Encode(), kNever);
  node_.group().SyncSoon();
  Adopt(work, std::make_shared<const ClusterRecord>(std::move(changed)), work.ticket().epoch);
  return Ok();
}

void Cluster::Reload(Work& work, ClusterRecord stored) {
  Adopt(work, std::make_shared<const ClusterRecord>(std::move(stored)), 0);
  for (ClusterObserver* observer : observers_) observer->Reloaded(work);
}

void Cluster::Adopt(Work& work, View record, uint64_t commits_in) {
  const SlotSet gained = record->owned - record_->owned;
  const SlotSet lost = record_->owned - record->owned;
  record_ = std::move(record);
  if (!lost.empty()) given_up_in_ = commits_in;
  {
    const std::lock_guard lock(mutex_);
    uncommitted_.emplace_back(commits_in, record_);
  }
  node_.commits().After(commits_in, [this, shrunk = !lost.empty()](bool) {
    upkeep_->Notify();
    if (shrunk) fanout_->EndForeignSubscriptions();
  });
  if (gained.empty() && lost.empty()) return;
  for (const uint16_t slot : gained) load_->Reset(slot);
  for (ClusterObserver* observer : observers_) observer->OwnedChanged(work, gained, lost);
}

// Done on every look, so that whoever has had a MOVED finds the map that it came from.
void Cluster::PublishCommitted() {
  for (; !uncommitted_.empty() && uncommitted_.front().first <= node_.marks().committed();
       uncommitted_.pop_front()) {
    auto next = std::make_shared<ClusterRecord>(*uncommitted_.front().second);
    if (next->cluster == view_->cluster) next->map.Merge(view_->map);
    view_ = std::move(next);
  }
}

Cluster::View Cluster::view() {
  const std::lock_guard lock(mutex_);
  PublishCommitted();
  return view_;
}

std::shared_ptr<const SlotMap> Cluster::map() {
  const View now = view();
  return {now, &now->map};
}

void Cluster::Learn(const SlotMap& news) {
  if (news.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    PublishCommitted();
    auto next = std::make_shared<ClusterRecord>(*view_);
    if (next->cluster == 0 || !next->map.Merge(news)) return;
    view_ = std::move(next);
  }
  upkeep_->Notify();
}

std::shared_ptr<const GroupStatus> Cluster::group_status() const {
  const std::lock_guard lock(mutex_);
  return group_status_;
}

void Cluster::StatusChanged(const GroupStatus& status) {
  {
    const std::lock_guard lock(mutex_);
    group_status_ = std::make_shared<const GroupStatus>(status);
  }
  upkeep_->Notify();
}

void Cluster::SetLeading(bool leading) {
  if (!leading) {
    fanout_->DropUnsent();
    const std::lock_guard lock(mutex_);
    PublishCommitted();
    uncommitted_.clear();
  }
  for (ClusterObserver* observer : observers_) observer->LeadingChanged(leading);
}

Status Cluster::Commit(const std::function<Status(Work&)>& change) {
  return node_.commits().Run(change);
}

Result<std::string> Cluster::Ask(GroupId group, Topic topic, std::string_view request,
                                 std::chrono::nanoseconds timeout) {
  return bus_->Ask(group, topic, request, timeout);
}

Status NoticeClusterRecord(Work& work) {
  TRY(ClusterRecord stored, StoredRecord(work));
  Cluster* cluster = work.node().cluster();
  if (cluster == nullptr) return Ok();
  work.node().scripts().ShareLibraries(work);
  cluster->Reload(work, std::move(stored));
  return Ok();
}

Status CheckClusterMode(Work& work) {
  if (work.node().cluster() != nullptr) return CheckOnlyDatabaseZero(work);
  TRY(const ClusterRecord stored, StoredRecord(work));
  if (stored.cluster == 0) return Ok();
  return Error(
      fmt::format("this node's group is in the cluster {}, so it needs cluster-enabled yes; for "
                  "a standalone node, use another --dir",
                  IdText(stored.cluster)));
}

}  // namespace holdfast
