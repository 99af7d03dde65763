#include "replication/log/snapshotter.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace holdfast {
namespace {

using consensus::Index;
using namespace std::chrono_literals;

// Also how much this thread does in one go, on a core that it may share with a shard.
constexpr size_t kCongestedBytes = 1 << 20;
constexpr uint64_t kRowOverheadBytes = 64;
// How much log is kept behind a snapshot for a peer that is away, and at least for one that is not.
constexpr uint64_t kAbsentPinBytes = uint64_t{64} << 20;
constexpr uint64_t kPresentPinBytes = uint64_t{1} << 30;
// Less than two files of the log is not worth a sweep.
constexpr uint64_t kSweepStepBytes = 16 << 20;

// The last entry that can go without making a lagging peer start over, within the caps.
Index LastUnpinned(const LogView& view, const consensus::Core& core, const Store& store,
                   uint64_t snapshot_bytes, std::optional<Index> read_replicas_need) {
  const auto bytes = [&](Index after, Index through) {
    return LogBytesAfter(core.log(), store, after) - LogBytesAfter(core.log(), store, through);
  };
  Index last = view.snapshot;
  const auto pin = [&](Index has, uint64_t cap) {
    has = std::max(has, view.base);
    if (has < last && bytes(has, view.snapshot) <= cap) last = has;
  };
  const uint64_t present_cap = std::max(kPresentPinBytes, 2 * snapshot_bytes);
  if (read_replicas_need) pin(*read_replicas_need - 1, present_cap);
  // A new leader knows nothing of its silent predecessor's log. That has at least the entries of
  // earlier terms, and a full sync for want of the rest would take time that grows with the data.
  const consensus::Position inherited = core.log().LastWithin({view.last, view.term - 1});
  for (const consensus::Peer& peer : core.peers()) {
    if (peer.answered && BootTime() - *peer.answered < 5s) {
      pin(peer.synced_index, present_cap);
    } else if (peer.synced_index >= view.base) {
      pin(peer.synced_index, kAbsentPinBytes);
    } else if (peer.synced_index == 0 && inherited.term < view.term) {
      pin(inherited.index, kAbsentPinBytes);
    }
  }
  const bool worthwhile = last == view.snapshot || bytes(view.base, last) >= kSweepStepBytes;
  return worthwhile ? last : view.base;
}

}  // namespace

uint64_t LogBytesAfter(const consensus::LogOutline& log, const Store& store, Index index) {
  const Index last = log.last().index;
  index = std::clamp(index, log.base().index, last);
  return log.Bytes(index, last) + (last - index) * kRowOverheadBytes + store.PaddingFrom(index + 1);
}

void SnapshotJob::Add(std::string chunk) {
  if (abandoned_) return;
  const std::lock_guard lock(mutex_);
  queued_bytes_ += chunk.size();
  chunks_.push_back(std::move(chunk));
  changed_.notify_one();
}

bool SnapshotJob::Congested() const { return queued_bytes_ > kCongestedBytes && !abandoned_; }

void SnapshotJob::Finish(bool whole) {
  const std::lock_guard lock(mutex_);
  if (!whole) abandoned_ = true;
  finished_ = true;
  changed_.notify_one();
}

void SnapshotJob::SetPlace(Place place) {
  const std::lock_guard lock(mutex_);
  place_ = std::move(place);
  changed_.notify_one();
}

void SnapshotJob::Abandon() { abandoned_ = true; }

void SnapshotJob::Leave() {
  const std::lock_guard lock(mutex_);
  abandoned_ = leaving_ = true;
  changed_.notify_one();
}

std::optional<std::string> SnapshotJob::Next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return leaving_ || finished_ || !chunks_.empty(); });
  if (leaving_ || chunks_.empty()) return std::nullopt;
  std::string chunk = std::move(chunks_.front());
  chunks_.pop_front();
  queued_bytes_ -= chunk.size();
  return chunk;
}

std::optional<SnapshotJob::Place> SnapshotJob::AwaitPlace() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return leaving_ || place_.has_value(); });
  return place_;
}

void Snapshotter::Start(Hooks hooks) {
  hooks_ = std::move(hooks);
  const SnapshotInfo stored = store_.contents().snapshot;
  swept_ = {stored.generation, stored.index};
  worker_.Start("snapshot", 500ms, [this] { Round(); });
}

void Snapshotter::Stop() {
  std::vector<Done> unserved;
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    unserved.swap(requests_);
    if (job_) job_->Leave();
  }
  worker_.Stop();
  for (const Done& done : unserved) done(Error("the server is shutting down"));
}

void Snapshotter::Request(Done done) {
  std::unique_lock lock(mutex_);
  if (stopped_) {
    lock.unlock();
    return done(Error("the server is shutting down"));
  }
  requests_.push_back(std::move(done));
  worker_.Notify();
}

void Snapshotter::Suggest() {
  const std::lock_guard lock(mutex_);
  if (job_ || !requests_.empty() || BootTime() < retry_at_) return;
  requests_.emplace_back([](const Status&) {});
  worker_.Notify();
}

Snapshotter::Stats Snapshotter::stats() const {
  const std::lock_guard lock(mutex_);
  Stats stats = stats_;
  stats.running = job_ != nullptr || !requests_.empty();
  stats.bytes_so_far = bytes_so_far_;
  return stats;
}

std::shared_ptr<SnapshotJob> Snapshotter::Claim() {
  if (!offered_) return nullptr;
  const std::lock_guard lock(mutex_);
  return offered_.exchange(false) ? job_ : nullptr;
}

void Snapshotter::AbandonClaimed() {
  const std::lock_guard lock(mutex_);
  if (job_ && !offered_) job_->Abandon();
}

void Snapshotter::Round() {
  DropLog(pins_allowed_);
  std::unique_lock lock(mutex_);
  if (requests_.empty() || stopped_) return;
  const std::vector<Done> requests = std::exchange(requests_, {});
  const auto job = job_ = std::make_shared<SnapshotJob>();
  const consensus::Time began_at = stats_.began_at.emplace(BootTime());
  lock.unlock();

  std::optional<SnapshotJob::Place> place;
  Status status = Take(*job, place);
  if (!status.ok() && !worker_.stopping())
    spdlog::warn("The snapshot failed: {}", status.message());
  if (place && place->ended) place->ended(status);

  lock.lock();
  job_.reset();
  offered_ = false;
  bytes_so_far_ = 0;
  stats_.last_ok = status.ok();
  stats_.taken += status.ok() ? 1 : 0;
  stats_.failed_in_a_row = status.ok() ? 0 : stats_.failed_in_a_row + 1;
  stats_.began_at.reset();
  stats_.last_took = BootTime() - began_at;
  retry_at_ = BootTime() + (status.ok() ? 0s : 2s);
  lock.unlock();
  for (const Done& done : requests) done(status);
}

Status Snapshotter::Take(SnapshotJob& job, std::optional<SnapshotJob::Place>& place) {
  driver_.Await([](const LogView& view) { return view.running || view.failed || view.following; });
  TRY(const auto writer, store_.WriteSnapshot());
  offered_ = true;
  hooks_.offered();
  const Status drained = Drain(job, *writer);
  place = job.AwaitPlace();
  TRY(Status(drained));
  if (!place || job.Abandoned()) return Error("it was given up");

  TRY(const SnapshotInfo snapshot, writer->Finish());
  Status adopted = Adopt(snapshot, *place);
  store_.Discard(snapshot);
  swept_.reset();
  DropLog(pins_allowed_ && !place->unlogged);
  return adopted;
}

// Reads to the end even after an error: the next snapshot may not begin before this one finishes.
Status Snapshotter::Drain(SnapshotJob& job, PieceWriter& writer) {
  Status status;
  while (const std::optional<std::string> chunk = job.Next()) {
    if (job.Abandoned()) continue;
    status = writer.AddChunk(*chunk);
    bytes_so_far_ = writer.stored_bytes();
    if (!status.ok()) job.Abandon();
  }
  return status;
}

Status Snapshotter::Adopt(SnapshotInfo snapshot, const SnapshotJob::Place& place) {
  snapshot.index = place.position.index;
  snapshot.term = place.position.term;
  snapshot.unix_s = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  persister_.SyncSoon();
  const auto settled = [&](const LogView& view) {
    return view.failed || view.history != place.history ||
           std::min(view.commit, view.synced) >= snapshot.index;
  };
  if (!driver_.Await(settled, 30s)) return Error("its place in the log did not commit");
  TRY(persister_.Adopt(snapshot, place.history));
  spdlog::info("Stored a snapshot of {} bytes at entry {}", snapshot.stored_bytes, snapshot.index);
  return Ok();
}

void Snapshotter::DropLog(bool heed_pins) {
  const SnapshotInfo snapshot = store_.contents().snapshot;
  const std::optional<Index> needed = hooks_.oldest_needed();
  Index base = 0;
  const bool running = driver_.Step([&](consensus::Core& core, const LogView& view) {
    if (view.snapshot > view.base && view.snapshot <= core.commit_index()) {
      core.Compact(heed_pins ? LastUnpinned(view, core, store_, snapshot.raw_bytes, needed)
                             : view.snapshot);
    }
    base = core.log().base().index;
  });
  const std::pair now(snapshot.generation, base);
  if (!running || swept_ == now) return;
  const Status swept = store_.Sweep(base + 1);
  if (swept.ok()) swept_ = now;
  if (!std::exchange(sweep_failed_, !swept.ok()) && sweep_failed_) {
    spdlog::warn("Cannot delete old files: {}", swept.message());
  }
}

}  // namespace holdfast
