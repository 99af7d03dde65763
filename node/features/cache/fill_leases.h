// Fill leases: who may load each missing key. They are in memory alone, and only on a primary.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/relaxed.h"
#include "base/result.h"
#include "node/engine/event_loop.h"
#include "node/engine/owned_key.h"

namespace holdfast {

class Client;
class ShardWorker;
class Work;

// The leases on one shard's keys. For whoever has the shard. Whatever ends a lease marks the
// clients that wait for its key as ready.
class FillLeases {
 public:
  explicit FillLeases(ShardWorker& home) : home_(home) {}

  bool empty() const { return leases_.empty(); }
  // Any thread may call these two.
  size_t count() const { return count_; }
  size_t bytes() const { return bytes_; }

  // Whether a client that is still connected has a lease on the key.
  bool Taken(const Key& key) const;
  // Returns the new lease's token, or the error for the node's limits. The key is not Taken.
  Result<int64_t> Grant(Work& work, const Key& key, Client& holder, int64_t length_ms);
  // Ends the key's lease if it has this token and has not lapsed.
  bool Redeem(Work& work, const Key& key, int64_t token);

  void Void(Work& work, const Key& key);
  void VoidIf(Work& work, const std::function<bool(const Key&)>& chosen);
  // Lets others take this client's leases. Until one does, the token stays good, since a pool may
  // send the fill on another connection.
  void Disown(Work& work, uint64_t client_id);

 private:
  static constexpr uint64_t kNobody = UINT64_MAX;

  struct Lease {
    int64_t token;
    int64_t ends_ms;  // Monotonic.
    uint64_t holder;
  };
  using Table = std::unordered_map<OwnedKey, Lease, KeyHash, KeyEqual>;

  void End(Work& work, Table::iterator lease);
  void SweepAt(int64_t monotonic_ms);
  void Sweep(Work& work);

  ShardWorker& home_;
  Table leases_;
  std::set<std::pair<int64_t, const OwnedKey*>> by_end_;
  std::set<std::pair<uint64_t, const OwnedKey*>> by_holder_;
  Relaxed<size_t> count_;
  Relaxed<size_t> bytes_;
  int64_t sweep_ms_ = INT64_MAX;
  EventLoop::Timer timer_;  // For `home_`'s thread.
};

// Voids the chosen leases on all the shards that `work` has. Their waiters run again at its next
// ServeBlocked, which follows every command.
void VoidFillLeases(Work& work, const std::function<bool(const Key&)>& chosen);

// Passes on the leases of a client that has left, some time later. For the client's thread.
void DisownFillLeases(Client& client);

}  // namespace holdfast
