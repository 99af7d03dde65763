#include "replication/log/disk_watch.h"

#include <spdlog/spdlog.h>

namespace holdfast {
namespace {

using namespace std::chrono_literals;

// For the file of the log that a snapshot cannot free, and for what is written between two
// measures.
constexpr uint64_t kMarginBytes = 24 << 20;
// For the writes that have executed by the time they are refused, and are not in the log yet.
constexpr uint64_t kUnloggedBytes = 64 << 20;
constexpr uint64_t kMeasureEveryBytes = 1 << 20;
// A log that grows by less in a round gains little from spare files.
constexpr uint64_t kBusyRoundBytes = 1 << 20;
// Saving a key costs about as much as logging a write to it, so the log may outgrow the snapshot.
constexpr uint64_t kLogPerSnapshot = 2;
// Before writes are accepted again, so that the answer does not flap.
constexpr uint64_t kHysteresisBytes = 1 << 20;

}  // namespace

DiskWatch::DiskWatch(Store& store, Driver& driver, Persister& persister, Snapshotter& snapshotter,
                     Primary& primary, uint64_t snapshot_floor_bytes)
    : store_(store),
      driver_(driver),
      persister_(persister),
      snapshotter_(snapshotter),
      primary_(primary),
      snapshot_floor_bytes_(snapshot_floor_bytes) {}

Status DiskWatch::Start() {
  const Status resumed = persister_.Resume();
  if (!resumed.ok() && !IsOutOfSpace(resumed)) {
    return Error(fmt::format("cannot write to {}: {}", store_.path(), resumed.message()));
  }
  Round();
  worker_.Start("disk-watch", 250ms, [this] { Round(); });
  return Ok();
}

void DiskWatch::LogGrew() {
  if (store_.bytes_written() - measured_at_bytes_ >= kMeasureEveryBytes) Measure();
}

void DiskWatch::Round() {
  const uint64_t written = store_.bytes_written();
  if (written - std::exchange(last_round_at_bytes_, written) < kBusyRoundBytes) store_.DropSpare();
  const uint64_t free = Measure();
  // The driver meets a failure at its next write or seal.
  static_cast<void>(store_.RecordReach());
  const Status failure = driver_.failure();
  if (failure.ok()) return;
  const bool room = free >= store_.contents().snapshot.stored_bytes + kMarginBytes;
  const bool may_have_passed = IsShortage(failure) || (room && IsOutOfSpace(failure));
  if (!may_have_passed || BootTime() < reopen_at_) return;
  reopen_at_ = BootTime() + 1s;
  if (persister_.Resume().ok()) spdlog::info("{} can be written again", store_.path());
}

uint64_t DiskWatch::Measure() {
  const std::lock_guard lock(measuring_);
  measured_at_bytes_ = store_.bytes_written();
  const SnapshotInfo snapshot = store_.contents().snapshot;
  uint64_t log_bytes = 0;
  const LogView view = driver_.Inspect([&](const LogView& now, const consensus::Core& core) {
    log_bytes = LogBytesAfter(core.log(), store_, now.snapshot);
    return now;
  });
  uint64_t free = 0;
  uint64_t needed = 0;
  bool tight = false;
  do {
    const Result<uint64_t> measured = store_.FreeBytes();
    free = measured.ok() ? *measured + snapshotter_.stats().bytes_so_far : UINT64_MAX;
    // The next snapshot holds at most what the last one and the log do.
    needed = snapshot.stored_bytes + log_bytes + kMarginBytes + std::min(kUnloggedBytes, free / 8);
    tight = free / 2 < needed;
  } while (tight && store_.DropSpare());
  SetShortage(free, needed);
  if (view.failed) return free;

  // Where space is tight, an early snapshot is what frees it. Once writes are refused nothing else
  // can, and it need not leave room for them.
  const bool fits = free >= snapshot.stored_bytes + (short_of_space_ ? 0 : kMarginBytes / 2);
  const uint64_t limit =
      tight ? std::max(kMarginBytes / 8, snapshot.stored_bytes / 4)
            : std::max(snapshot_floor_bytes_, kLogPerSnapshot * snapshot.raw_bytes);
  const bool log_is_due = primary_.wants_logging() && !primary_.fully_logged() && !short_of_space_;
  snapshotter_.AllowPins(!tight);
  if (view.running && ((log_bytes > limit && fits) || log_is_due)) snapshotter_.Suggest();
  return free;
}

void DiskWatch::SetShortage(uint64_t free, uint64_t needed) {
  const bool short_now = free < needed + (short_of_space_ ? kHysteresisBytes : 0);
  if (short_now == short_of_space_.exchange(short_now)) return;
  if (!short_now) {
    spdlog::info("There is room on the disk again");
    return primary_.RefuseWrites(Ok());
  }
  spdlog::warn("{} has {} bytes free, and the next snapshot may need {}", store_.path(), free,
               needed);
  primary_.RefuseWrites(
      Error(ErrorCode::kMisconfigured,
            "MISCONF The disk has no space left for another snapshot, so writes are refused until "
            "it has"));
}

}  // namespace holdfast
