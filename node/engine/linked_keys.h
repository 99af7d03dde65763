#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "node/engine/shard_set.h"

namespace holdfast {

class Waiter;

// The keys on which waiters with several keys are blocked. A write to one of them has to serve
// such a waiter before anything else runs, and so needs its shards too. Keys go by the hash of
// their name, in any database: taking one key for another only borrows too much. Any thread.
class LinkedKeys {
 public:
  // Both ignore a waiter that is not `linked`.
  void Add(const Waiter& waiter) { Count(waiter, +1); }
  void Remove(const Waiter& waiter) { Count(waiter, -1); }

  bool empty() const { return !any_.load(std::memory_order_relaxed); }
  // Adds the shards that serving the key's waiters may take. False if it has no such waiters.
  bool AddShardsFor(uint64_t hash, const ShardSet& all, ShardSet& shards) const {
    return filter_[hash % kFilterSize].load(std::memory_order_relaxed) != 0 &&
           Look(hash, all, shards);
  }

 private:
  static constexpr size_t kFilterSize = 4096;

  struct Links {
    bool chained() const { return waiters != 0 && feeders != 0; }

    ShardSet shards;  // Of all that have waited for it since none did.
    int waiters = 0;
    int movers = 0;   // The waiters that have a destination.
    int feeders = 0;  // Waiters for other keys, whose destination it is.
  };

  void Count(const Waiter& waiter, int step);
  template <typename Change>
  void Update(uint64_t hash, const Change& change);
  bool Look(uint64_t hash, const ShardSet& all, ShardSet& shards) const;

  // Every write reads it, so it is apart from what changes often.
  alignas(64) std::atomic<bool> any_ = false;
  // The waiters by part of the hash, which spares other writes the lock.
  alignas(64) std::array<std::atomic<int>, kFilterSize> filter_{};
  mutable std::mutex mutex_;
  std::unordered_map<uint64_t, Links> links_;
  int chained_ = 0;
};

}  // namespace holdfast
