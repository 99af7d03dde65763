#include "node/features/cluster/record/cluster_state.h"

#include <fmt/core.h>

#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {
namespace {

Key RecordKey() { return {kSystemDb, "{cluster}:record"}; }

}  // namespace

Result<ClusterRecord> StoredClusterRecord(Work& work) {
  const Key key = RecordKey();
  const Entry* entry = work.KeyspaceOf(key).FindStored(key);
  if (entry == nullptr) return ClusterRecord();
  return ClusterRecord::Decode(entry->string());
}

ClusterState::ClusterState(Engine& engine)
    : engine_(engine),
      record_(std::make_shared<const ClusterRecord>()),
      view_(record_),
      group_status_(std::make_shared<const GroupStatus>()) {
  engine.set_owned_slots(record_->owned);
}

Status ClusterState::GiveUp(Work& work, const SlotSet& slots, GroupId target, uint64_t epoch) {
  ClusterRecord changed = *record_;
  if (const SlotSet foreign = slots - changed.owned; !foreign.empty()) {
    return Error(fmt::format("ERR slots {} are not this group's", foreign.Text()));
  }
  changed.map.Assign(slots, target, epoch);
  changed.owned -= slots;
  INVARIANT((slots - changed.map.SlotsOf(target)).empty());
  return Store(work, std::move(changed));
}

Status ClusterState::TakeOver(Work& work, const SlotSet& slots, uint64_t epoch) {
  SlotMap news;
  news.Assign(slots, record_->self, epoch);
  Learn(news);
  ClusterRecord changed = *record_;
  changed.map.Merge(news);
  changed.owned |= slots;
  return Store(work, std::move(changed));
}

Status ClusterState::SetMoving(Work& work, bool moving) {
  ClusterRecord changed = *record_;
  changed.moving = moving;
  return Store(work, std::move(changed));
}

Status ClusterState::Store(Work& work, ClusterRecord changed) {
  INVARIANT(work.held().HasAll(engine_.all_shards()));
  TRY(work.MayWrite());
  changed.owned &= changed.map.SlotsOf(changed.self);
  if (changed == *record_) return Ok();
  const Key key = RecordKey();
  Keyspace& keyspace = work.KeyspaceOf(key);
  keyspace.SetString(key, keyspace.Find(key), changed.Encode(), kNever);
  Adopt(work, std::make_shared<const ClusterRecord>(std::move(changed)), work.HoldForCommit());
  return Ok();
}

void ClusterState::Reload(Work& work, ClusterRecord stored) {
  Adopt(work, std::make_shared<const ClusterRecord>(std::move(stored)), {});
  for (ClusterObserver* observer : observers_) observer->Reloaded(work);
}

void ClusterState::Adopt(Work& work, View record, const Hold& commit) {
  const SlotSet gained = record->owned - record_->owned;
  const SlotSet lost = record_->owned - record->owned;
  record_ = std::move(record);
  engine_.set_owned_slots(record_->owned);
  if (!lost.empty()) given_up_in_ = commit.committed;
  {
    const std::lock_guard lock(mutex_);
    uncommitted_.emplace_back(commit.committed, record_);
  }
  engine_.commits().After(commit, [this, shrunk = !lost.empty()](bool) {
    AnnounceView();
    if (!shrunk) return;
    for (ClusterObserver* observer : observers_) observer->SlotsLeft();
  });
  if (gained.empty() && lost.empty()) return;
  for (ClusterObserver* observer : observers_) observer->OwnedChanged(work, gained, lost);
}

// Done on every look, so that whoever has had a MOVED finds the map that it came from.
void ClusterState::PublishCommitted() {
  for (;
       !uncommitted_.empty() && uncommitted_.front().first <= engine_.marks().settled_for_commits();
       uncommitted_.pop_front()) {
    auto next = std::make_shared<ClusterRecord>(*uncommitted_.front().second);
    if (next->cluster == view_->cluster) next->map.Merge(view_->map);
    view_ = std::move(next);
  }
}

ClusterState::View ClusterState::view() {
  const std::lock_guard lock(mutex_);
  PublishCommitted();
  return view_;
}

std::shared_ptr<const SlotMap> ClusterState::map() {
  const View now = view();
  return {now, &now->map};
}

void ClusterState::Learn(const SlotMap& news) {
  if (news.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    PublishCommitted();
    auto next = std::make_shared<ClusterRecord>(*view_);
    if (next->cluster == 0 || !next->map.Merge(news)) return;
    view_ = std::move(next);
  }
  AnnounceView();
}

std::shared_ptr<const GroupStatus> ClusterState::group_status() const {
  const std::lock_guard lock(mutex_);
  return group_status_;
}

void ClusterState::StatusChanged(const GroupStatus& status) {
  {
    const std::lock_guard lock(mutex_);
    group_status_ = std::make_shared<const GroupStatus>(status);
  }
  AnnounceView();
}

void ClusterState::EndTerm() {
  const std::lock_guard lock(mutex_);
  PublishCommitted();
  uncommitted_.clear();
}

void ClusterState::AnnounceView() {
  for (ClusterObserver* observer : observers_) observer->ViewChanged();
}

Status ClusterState::Commit(const std::function<Status(Work&)>& change) {
  return engine_.commits().Run(change);
}

}  // namespace holdfast
