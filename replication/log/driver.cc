#include "replication/log/driver.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "replication/log/stored_form.h"

namespace holdfast {

using consensus::Index;

Driver::Driver(const Store& store, consensus::StoredState stored, consensus::Options options,
               bool following)
    : store_(store), options_(options), view_{.following = following} {
  NewCore(std::move(stored));
  Publish();
}

Driver::Changing::~Changing() {
  const bool needs_flush = std::exchange(driver_.needs_flush_, false);
  const auto to_wake = std::exchange(driver_.to_wake_, {});
  driver_.mutex_.unlock();
  if (needs_flush) driver_.hooks_.needs_flush();
  for (const auto& wake : to_wake) wake->notify_one();
}

void Driver::Interrupt() {
  const std::lock_guard lock(mutex_);
  interrupted_ = true;
  for (Waiter* waiter : waiters_) waiter->wake->notify_one();
}

void Driver::NewCore(consensus::StoredState stored) {
  const Identity identity = store_.contents().identity;
  options_.id = view_.node_id = identity.node_id;
  view_.group_id = identity.group_id;
  view_.snapshot = stored.prefix.last.index;
  ++options_.seed;
  core_.emplace(options_, std::move(stored), BootTime());
  core_->SetReadiness(readiness_);
  ++core_number_;
  kept_ = core_->log().last().index;
  view_.unwritten_bytes = 0;
  queue_.Clear();
  tail_.Clear();
}

void Driver::Pump() {
  consensus::Output output = core_->TakeOutput();
  if (output.write) Enqueue(*output.write);
  Publish();
  for (consensus::Message& message : output.messages) hooks_.send(std::move(message), tail_);
  for (const consensus::SnapshotOrder& order : output.snapshots) hooks_.send_snapshot(order);
}

void Driver::Enqueue(const consensus::Write& write) {
  const WriteQueue::Write& queued = queue_.Push(write, core_->commit_index());
  if (queued.change.clear_log) tail_.Clear();
  tail_.Append(queued.change.entries);
  if (hooks_.received && !core_->leading()) hooks_.received(queued.change.entries);
  view_.unwritten_bytes += queued.bytes;
  needs_flush_ = true;
}

void Driver::Publish() {
  const consensus::Core& core = *core_;
  const bool voter = core.configuration().IsVoter(view_.node_id);
  const bool sole = voter && core.configuration().members.size() == 1;
  view_.failed = !failure_.ok();
  view_.running = !resting_ && !view_.failed && !(view_.following && voter);
  view_.alone = sole && !view_.following;
  view_.leading = view_.running && core.leading();
  view_.serving = view_.running && core.serving();
  view_.damaged = core.damaged();
  view_.rolled_back = core.rolled_back();
  view_.contradicted = core.contradicted();
  view_.term = core.term();
  view_.leader = view_.running ? core.leader() : consensus::kNobody;
  view_.base = core.log().base().index;
  // Nobody can overrule a sole member, so all that it has stored is as good as committed.
  view_.commit = sole && !view_.running ? kept_ : core.commit_index();
  view_.synced = core.synced_index();
  view_.written = core.written_index();
  view_.last = core.log().last().index;
  view_.timing = options_.timing;
  view_.readiness = view_.failed ? Readiness::kDiskFailed : readiness_;
  if (hooks_.changed) hooks_.changed(view_, core);
  for (Waiter* waiter : waiters_) {
    if (waiter->ready(view_)) to_wake_.push_back(waiter->wake);
  }
}

LogView Driver::view() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

Status Driver::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

consensus::Configuration Driver::configuration() const {
  const std::lock_guard lock(mutex_);
  return core_->configuration();
}

bool Driver::Await(const std::function<bool(const LogView&)>& ready, consensus::Duration timeout) {
  std::unique_lock lock(mutex_);
  Waiter waiter{ready, std::make_shared<std::condition_variable>()};
  waiters_.push_back(&waiter);
  const bool woken =
      waiter.wake->wait_for(lock, timeout, [&] { return interrupted_ || ready(view_); });
  std::erase(waiters_, &waiter);
  return woken && !interrupted_;
}

void Driver::Poke() {
  const Changing lock(*this);
  Publish();
}

Result<std::vector<StoredEntry>> Driver::Read(uint64_t history, Index first, Index last,
                                              uint64_t max_bytes) const {
  std::unique_lock lock(mutex_);
  const auto gone = [&] { return history != view_.history || first <= view_.base; };
  if (gone() || first > view_.last) return std::vector<StoredEntry>();
  if (first >= tail_.first()) return tail_.Read(first, last, max_bytes);
  last = std::min({last, view_.last, tail_.first() - 1});
  const consensus::Position end{last, core_->log().TermAt(last)};
  lock.unlock();
  auto entries = store_.Read(first, last, max_bytes);
  lock.lock();
  if (gone() || !core_->log().Holds(end) || (!entries.ok() && replacing_)) {
    return std::vector<StoredEntry>();
  }
  return entries;
}

void Driver::SetFollowing(bool following) {
  const Changing lock(*this);
  view_.following = following;
  Publish();
  if (view_.running) Pump();
}

void Driver::SetPriority(uint32_t priority) {
  const std::lock_guard lock(mutex_);
  options_.priority = priority;
  core_->SetPriority(priority);
}

void Driver::SetTiming(consensus::Timing timing) {
  const Changing lock(*this);
  options_.timing = timing;
  core_->SetTiming(timing);
  Publish();
}

void Driver::SetReadiness(Readiness readiness) {
  const Changing lock(*this);
  if (std::exchange(readiness_, readiness) == readiness) return;
  core_->SetReadiness(readiness);
  Publish();
}

void Driver::SetDurability(Durability durability) {
  const Changing lock(*this);
  sync_at_once_ = durability == Durability::kMajoritySynced;
  options_.counts_written = durability == Durability::kMajorityWritten;
  core_->SetCountsWritten(options_.counts_written);
  Publish();
}

std::optional<Driver::Unwritten> Driver::TakeUnwritten(bool only_brief) {
  const std::lock_guard lock(mutex_);
  if (!failure_.ok()) return std::nullopt;
  // A replica's next write must not wait for this one's sync, if its primary answers before that.
  const bool may_defer =
      (view_.leading ? !sync_at_once_ : core_->reports_written()) && queue_.HoldsOnlyEffects();
  if (only_brief && (!may_defer || view_.unwritten_bytes > kBriefWriteBytes)) return std::nullopt;
  WriteQueue::Batch batch = queue_.TakeBatch();
  if (batch.writes.empty()) return std::nullopt;
  const SyncPoint end{core_number_, batch.last_sequence()};
  return Unwritten{std::move(batch), end, may_defer};
}

bool Driver::NoteWritten(const WriteQueue::Batch& batch, const Store::Contents& contents,
                         bool deferred) {
  const Changing lock(*this);
  view_.snapshot = contents.snapshot.index;
  view_.unwritten_bytes -= batch.bytes;
  core_->Written(batch.last_sequence());
  tail_.Trim(core_->written_index());
  if (deferred && view_.leading) kept_ = contents.last_index;
  view_.running ? Pump() : Publish();
  if (!deferred) return false;
  const bool due = queue_.Defer(batch);
  // Replicas apply only what has committed, and would lag by the whole delay.
  return due || !view_.alone;
}

std::optional<Driver::SyncPoint> Driver::TakeDeferredSync() {
  const std::lock_guard lock(mutex_);
  const uint64_t sequence = queue_.TakeDeferred();
  if (sequence == 0 || !failure_.ok()) return std::nullopt;
  return SyncPoint{core_number_, sequence};
}

void Driver::NoteSynced(SyncPoint point) {
  const Changing lock(*this);
  if (point.core_number != core_number_) return;
  core_->Synced(point.sequence, BootTime());
  kept_ = std::max(kept_, core_->synced_index());
  if (view_.running) Pump();
}

Status Driver::NoteFailure(Status status) {
  if (status.ok()) return status;
  const Changing lock(*this);
  if (failure_.ok()) {
    spdlog::error("Cannot write to {}: {}", store_.path(), status.message());
    // Names an heir, which spares the others the wait for their promises to run out.
    if (view_.leading && !view_.alone) {
      core_->Resign(BootTime());
      Pump();
    }
    failure_ = status;
    Publish();
  } else if (IsFailedSync(status)) {
    // What came before might pass, but this does not.
    failure_ = status;
  }
  return status;
}

Result<std::string> Driver::MembershipFor(const SnapshotInfo& snapshot, uint64_t history) const {
  const std::lock_guard lock(mutex_);
  TRY(Status(failure_));
  if (history != view_.history || snapshot.index < view_.snapshot ||
      !core_->log().Holds({snapshot.index, snapshot.term})) {
    return Error("the log changed under the snapshot");
  }
  return EncodeConfiguration(core_->log().PrefixThrough(snapshot.index).configuration);
}

void Driver::NoteSnapshot(Index index) {
  const Changing lock(*this);
  view_.snapshot = index;
  Publish();
}

Status Driver::OfferSnapshot(const SnapshotInfo& snapshot, uint64_t group_id,
                             consensus::NodeId from, consensus::Term term) {
  TRY(consensus::Prefix prefix, PrefixOf(snapshot));
  Step([&](consensus::Core& core, const LogView& view) {
    if (view.group_id != group_id) return;
    queue_.Stage(snapshot);
    core.Receive({from, view.node_id, term, consensus::InstallSnapshot{std::move(prefix)}},
                 BootTime());
  });
  return Ok();
}

void Driver::StartCore() {
  const Changing lock(*this);
  resting_ = false;
  Publish();
  if (view_.running) Pump();
}

Status Driver::CheckStarted() const {
  const std::lock_guard lock(mutex_);
  TRY(Status(failure_));
  return resting_ ? Error("the node is still loading its data") : Ok();
}

void Driver::StopCore() {
  const Changing lock(*this);
  resting_ = replacing_ = true;
  Publish();
}

void Driver::RestartCore(consensus::StoredState stored) {
  const Changing lock(*this);
  // A node keeps its ID for exactly as long as it keeps its log.
  if (store_.contents().identity.node_id != view_.node_id) ++view_.history;
  NewCore(std::move(stored));
  failure_ = Ok();
  resting_ = replacing_ = false;
  Publish();
  if (view_.running) Pump();
}

}  // namespace holdfast
