#include "replication/log/persister.h"

#include <algorithm>

#include "replication/log/stored_form.h"

namespace holdfast {
namespace {

using consensus::Time;

// After a write that was not brief after all, as when the kernel throttles writers, TryFlush
// refuses for so many times as long.
constexpr auto kSlowWrite = std::chrono::milliseconds(2);
constexpr int kRestPerSlowWrite = 20;

Status Timed(std::atomic<Time>& busy_since, const std::function<Status()>& operation) {
  busy_since = BootTime();
  Status status = operation();
  busy_since = Time();
  return status;
}

}  // namespace

void Persister::Start() {
  syncer_.Start("sync", std::chrono::milliseconds(500), [this] { SyncDeferred(); });
}

void Persister::Stop() {
  syncer_.Stop();
  Flush();
  SyncDeferred();
  Seal();
  if (driver_.failure().ok() && driver_.view().running) {
    static_cast<void>(driver_.NoteFailure(store_.Close()));
  }
}

bool Persister::Flush() {
  const std::lock_guard write_lock(write_mutex_);
  bool wrote = false;
  while (WriteQueued()) wrote = true;
  return wrote;
}

bool Persister::TryFlush() {
  const Time start = BootTime();
  // A file system may keep a write waiting for a sync of the same file.
  if (syncing_since_.load() != Time() || start < slow_until_.load()) return false;
  const std::unique_lock write_lock(write_mutex_, std::try_to_lock);
  const Store::Appending appending = write_lock ? store_.TryAppending() : Store::Appending();
  if (!appending) return false;
  const bool wrote =
      WriteTaken(driver_.TakeUnwritten(/*only_brief=*/true),
                 [&](const auto& change) { return store_.Append(change, appending); });
  if (const Time end = BootTime(); end - start > kSlowWrite) {
    slow_until_ = end + kRestPerSlowWrite * (end - start);
  }
  return wrote;
}

bool Persister::WriteQueued() {
  return WriteTaken(driver_.TakeUnwritten(/*only_brief=*/false),
                    [this](const auto& change) { return store_.Write(change); });
}

bool Persister::WriteTaken(const std::optional<Driver::Unwritten>& taken,
                           const std::function<Status(const Store::Change&)>& write) {
  if (!taken) return false;
  const bool defer = taken->may_defer_sync;
  for (const WriteQueue::Write& each : taken->batch.writes) {
    const auto store = [&] { return write(each.change); };
    if (!driver_.NoteFailure(Timed(writing_since_, store)).ok()) return false;
  }
  if (driver_.NoteWritten(taken->batch, store_.contents(), defer)) syncer_.Notify();
  if (defer) return true;
  if (!Sync(writing_since_).ok()) return false;
  driver_.NoteSynced(taken->end);
  return true;
}

void Persister::SyncDeferred() {
  const std::optional<Driver::SyncPoint> point = driver_.TakeDeferredSync();
  if (point && Sync(syncing_since_).ok()) driver_.NoteSynced(*point);
}

Status Persister::Sync(std::atomic<Time>& busy_since) {
  return driver_.NoteFailure(Timed(busy_since, [&] { return store_.Sync(); }));
}

void Persister::Seal() {
  const std::lock_guard write_lock(write_mutex_);
  const LogView now = driver_.view();
  if (!now.running) return;
  const auto seal = [&] { return store_.Seal(std::min(now.commit, now.written)); };
  static_cast<void>(driver_.NoteFailure(Timed(writing_since_, seal)));
}

void Persister::SetDurability(Durability durability) {
  driver_.SetDurability(durability);
  syncer_.Notify();
}

consensus::Duration Persister::stalled_for() const {
  const auto age = [](Time since) { return since == Time() ? Time() : BootTime() - since; };
  return std::max(age(writing_since_), age(syncing_since_));
}

Status Persister::Adopt(SnapshotInfo snapshot, uint64_t history) {
  const std::lock_guard write_lock(write_mutex_);
  TRY(snapshot.membership, driver_.MembershipFor(snapshot, history));
  const auto store = [&] { return store_.Write({.snapshot = snapshot}); };
  TRY(driver_.NoteFailure(Timed(writing_since_, store)));
  TRY(Sync(writing_since_));
  driver_.NoteSnapshot(snapshot.index);
  return Ok();
}

Status Persister::Install(const SnapshotInfo& snapshot, uint64_t group_id, consensus::NodeId from,
                          consensus::Term term) {
  TRY(driver_.OfferSnapshot(snapshot, group_id, from, term));
  Flush();
  return driver_.failure();
}

Status Persister::Resume() {
  const std::lock_guard write_lock(write_mutex_);
  const bool failed_before = !driver_.failure().ok();
  TRY(driver_.NoteFailure(store_.OpenForWriting()));
  // The disk may hold more or less than the core believes.
  if (failed_before) return Reload();
  driver_.StartCore();
  return Ok();
}

Status Persister::Replace(
    const std::function<Result<Store::Change>(const Store::Contents&)>& make) {
  const std::lock_guard write_lock(write_mutex_);
  TRY(driver_.CheckStarted());
  // Asked once before the core stops, so that a refusal disturbs nothing.
  TRY(make(store_.contents()));
  driver_.StopCore();
  while (WriteQueued()) {
  }
  const Result<Store::Change> change = make(store_.contents());
  if (change.ok()) {
    TRY(driver_.NoteFailure(store_.Write(*change)));
    TRY(Sync(writing_since_));
  }
  TRY(Reload());
  return change.status();
}

Status Persister::Reload() {
  auto stored = LoadStoredState(store_);
  TRY(driver_.NoteFailure(stored.status()));
  driver_.RestartCore(*std::move(stored));
  return Ok();
}

}  // namespace holdfast
