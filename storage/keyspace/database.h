#pragma once

#include <cstdint>
#include <vector>

#include "storage/keyspace/table.h"

namespace holdfast {

// The entries of some slots.
struct SlotCount {
  size_t keys = 0;
  size_t expiring = 0;
  size_t bytes = 0;

  SlotCount& operator+=(const SlotCount& other) {
    keys += other.keys;
    expiring += other.expiring;
    bytes += other.bytes;
    return *this;
  }
};

// One shard's part of one numbered database. It owns the entries in its table. It is aligned
// because one thread may make those of several shards, side by side.
struct alignas(64) Database {
  Database() = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  size_t MemoryUsage() const { return entry_bytes + table.MemoryUsage(); }
  size_t VisibleKeys() const { return table.size() - hidden.keys; }

  Table table;
  size_t entry_bytes = 0;
  size_t expiring = 0;  // Keys that have an expiry.
  __int128_t expiry_sum = 0;

  // Only where the keyspace counts slots. `frozen` includes `hidden`.
  std::vector<SlotCount> by_slot;
  SlotCount hidden;
  SlotCount frozen;

  // While a snapshot has yet to pass over it: its number when that began, which SWAPDB may have
  // changed since, and how far the snapshot has come.
  bool in_snapshot = false;
  int snapshot_db = 0;
  uint64_t snapshot_cursor = 0;

  // Once it is flushed, the entries before this cursor are freed.
  uint64_t freed_cursor = 0;
  bool all_freed = false;
};

}  // namespace holdfast
