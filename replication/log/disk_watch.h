#pragma once

#include <atomic>
#include <mutex>

#include "replication/log/driver.h"
#include "replication/log/persister.h"
#include "replication/log/primary.h"
#include "replication/log/snapshotter.h"

namespace holdfast {

// The thread that looks after the store: it asks for snapshots, refuses writes while there is no
// room for one more, records how far the log is synced, and reopens a store whose failure may have
// passed. Any thread may call it.
class DiskWatch {
 public:
  DiskWatch(Store& store, Driver& driver, Persister& persister, Snapshotter& snapshotter,
            Primary& primary, uint64_t snapshot_floor_bytes);

  // Opens the store for writing. A full disk is no error.
  Status Start();
  void Stop() { worker_.Stop(); }
  // For the thread that writes the log. It measures the disk there and then every so many bytes,
  // because a fast writer can use up the spare room between two rounds.
  void LogGrew();
  bool short_of_space() const { return short_of_space_; }

 private:
  void Round();
  // Returns the free bytes.
  uint64_t Measure();
  void SetShortage(uint64_t free, uint64_t needed);

  Store& store_;
  Driver& driver_;
  Persister& persister_;
  Snapshotter& snapshotter_;
  Primary& primary_;
  const uint64_t snapshot_floor_bytes_;
  std::mutex measuring_;
  std::atomic<uint64_t> measured_at_bytes_ = 0;
  std::atomic<bool> short_of_space_ = false;
  uint64_t last_round_at_bytes_ = 0;
  consensus::Time reopen_at_{};
  Worker worker_;
};

}  // namespace holdfast
