#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "base/worker.h"
#include "replication/log/driver.h"

namespace holdfast {

// Writes to the store what the driver has queued, and tells it what is written and synced. Its own
// thread does the syncs that were put off. Any thread may call it, but not under the driver's lock;
// all but the first group of calls block.
class Persister {
 public:
  Persister(Store& store, Driver& driver) : store_(store), driver_(driver) {}

  void Start();
  void SetDurability(Durability durability);
  // Syncs what has been written without waiting for the second to pass.
  void SyncSoon() { syncer_.Notify(); }
  // How long the disk has been at the write or sync that it is doing now.
  consensus::Duration stalled_for() const;
  // As Flush, but only if that takes no more than a short write to the page cache.
  bool TryFlush();

  // Writes what the core has queued, and syncs it unless that can wait. False if idle.
  bool Flush();
  // For when the log falls idle. See Store::Seal.
  void Seal();
  // Syncs what is queued, once no other thread calls any more.
  void Stop();

  // Stores a snapshot of this log, whose entry must have committed and be synced.
  Status Adopt(SnapshotInfo snapshot, uint64_t history);
  // Offers the core a snapshot from the leader, and returns once it is stored or not needed.
  Status Install(const SnapshotInfo& snapshot, uint64_t group_id, consensus::NodeId from,
                 consensus::Term term);

  // Opens the store for writing, at the start or after it failed, and sets the core running.
  Status Resume();
  // Stops the core, stores a change that Raft has no step for, and starts a new core on the result.
  Status Replace(const std::function<Result<Store::Change>(const Store::Contents&)>& make);

 private:
  // These need write_mutex_.
  bool WriteQueued();
  // Whether it has taken and written something.
  bool WriteTaken(const std::optional<Driver::Unwritten>& taken,
                  const std::function<Status(const Store::Change&)>& write);
  Status Reload();

  void SyncDeferred();
  Status Sync(std::atomic<consensus::Time>& busy_since);

  Store& store_;
  Driver& driver_;
  std::atomic<consensus::Time> writing_since_{};
  std::atomic<consensus::Time> syncing_since_{};
  std::atomic<consensus::Time> slow_until_{};
  std::mutex write_mutex_;  // Taken before the driver's lock.
  Worker syncer_;
};

}  // namespace holdfast
