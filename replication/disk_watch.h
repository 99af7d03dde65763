#pragma once

#include <atomic>

#include "replication/driver.h"
#include "replication/primary.h"
#include "replication/snapshotter.h"

namespace holdfast {

// The thread that keeps disk use within bounds: it asks for snapshots, refuses writes while there
// is no room for one more, and reopens a store that ran out of space. Any thread may call it.
class DiskWatch {
 public:
  DiskWatch(Store& store, Driver& driver, Snapshotter& snapshotter, Primary& primary,
            uint64_t snapshot_floor_bytes);

  // Opens the store for writing. A full disk is no error.
  Status Start();
  void Stop() { worker_.Stop(); }
  bool short_of_space() const { return short_of_space_; }

 private:
  void Round();
  void SetShortage(uint64_t free, uint64_t needed);

  Store& store_;
  Driver& driver_;
  Snapshotter& snapshotter_;
  Primary& primary_;
  const uint64_t snapshot_floor_bytes_;
  std::atomic<bool> short_of_space_ = false;
  consensus::Time reopen_at_{};
  Worker worker_;
};

}  // namespace holdfast
