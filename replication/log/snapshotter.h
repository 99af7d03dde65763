#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "replication/log/driver.h"
#include "replication/log/persister.h"
#include "storage/snapshot_sink.h"

namespace holdfast {

// One snapshot on its way from the state machine to the disk. Any thread may call it.
class SnapshotJob : public SnapshotSink {
 public:
  struct Place {
    uint64_t history = 0;
    consensus::Position position;
    // It holds effects that the log lacks, so nobody may catch up through the log before it.
    bool unlogged = false;
    std::function<void(const Status&)> ended;
  };

  void Add(std::string chunk) override;
  bool Congested() const override;
  bool Abandoned() const override { return abandoned_; }
  void Finish(bool whole) override;

  // Whoever claimed the job calls one of these.
  void SetPlace(Place place);
  void Abandon();

  // For the thread that stores it. The first two block, and Next gives nothing after the last
  // chunk, or once the consumer is leaving.
  std::optional<std::string> Next();
  std::optional<Place> AwaitPlace();
  void Leave();

 private:
  std::atomic<bool> abandoned_ = false;
  std::atomic<size_t> queued_bytes_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> chunks_;
  std::optional<Place> place_;
  bool finished_ = false;
  bool leaving_ = false;
};

// Takes one snapshot at a time, on a thread of its own, and drops the log behind it. Any thread may
// call it.
class Snapshotter {
 public:
  using Done = std::function<void(Status)>;

  struct Hooks {
    std::function<void()> offered;  // Claim has something to give.
    // The oldest entry that a read replica has yet to receive.
    std::function<std::optional<consensus::Index>()> oldest_needed;
  };
  struct Stats {
    uint64_t taken = 0;
    bool running = false;
    bool last_ok = true;
    uint64_t bytes_so_far = 0;
    uint64_t failed_in_a_row = 0;
    std::optional<consensus::Time> began_at;  // Of the one that is being taken.
    std::optional<consensus::Duration> last_took;
  };

  Snapshotter(Store& store, Driver& driver, Persister& persister)
      : store_(store), driver_(driver), persister_(persister) {}
  void Start(Hooks hooks);
  void Stop();

  // `done` comes once a snapshot that began after this call is stored, or has failed.
  void Request(Done done);
  // Does nothing while one is under way, or soon after one failed.
  void Suggest();
  // Without pins, no log is kept for peers that lag.
  void AllowPins(bool allowed) { pins_allowed_ = allowed; }
  Stats stats() const;

  // For the thread that can start a snapshot in the state machine.
  bool offered() const { return offered_; }
  std::shared_ptr<SnapshotJob> Claim();
  void AbandonClaimed();

 private:
  void Round();
  Status Take(SnapshotJob& job, std::optional<SnapshotJob::Place>& place);
  Status Drain(SnapshotJob& job, PieceWriter& writer);
  Status Adopt(SnapshotInfo snapshot, const SnapshotJob::Place& place);
  void DropLog(bool heed_pins);

  Store& store_;
  Driver& driver_;
  Persister& persister_;
  Hooks hooks_;
  std::atomic<bool> offered_ = false;
  std::atomic<bool> pins_allowed_ = true;
  std::atomic<uint64_t> bytes_so_far_ = 0;
  std::optional<std::pair<uint64_t, consensus::Index>> swept_;  // Generation and base.
  bool sweep_failed_ = false;

  mutable std::mutex mutex_;
  std::vector<Done> requests_;
  std::shared_ptr<SnapshotJob> job_;
  Stats stats_;
  consensus::Time retry_at_{};
  bool stopped_ = false;

  Worker worker_;
};

// About what the entries after `index` take on disk.
uint64_t LogBytesAfter(const consensus::LogOutline& log, const Store& store,
                       consensus::Index index);

}  // namespace holdfast
