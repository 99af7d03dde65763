// Fill leases: who may load each missing key. They are in memory alone, and only on a primary.
#pragma once

#include <cstdint>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/relaxed.h"
#include "node/engine/event_loop.h"
#include "node/engine/owned_key.h"
#include "node/engine/shard_extension.h"

namespace holdfast {

// The leases on one shard's keys. For whoever has the shard. Whatever ends a lease marks the
// clients that wait for its key as ready.
class FillLeases final : private ShardExtension {
 public:
  explicit FillLeases(Shard& owner) : ShardExtension(owner) {}

  // What a lease takes, with its nodes in the table and in both indexes.
  static size_t BytesFor(const Key& key) { return key.name.size() + 200; }

  // Any thread may call these two.
  size_t count() const { return count_; }
  size_t bytes() const { return bytes_; }

  // Whether a client that is still connected has a lease on the key.
  bool Taken(const Key& key) const;
  // Returns the new lease's token. The key has no lease.
  int64_t Add(Work& work, const Key& key, uint64_t client_id, int64_t length_ms);
  // Ends the key's lease if it has this token and has not lapsed.
  bool Redeem(Work& work, const Key& key, int64_t token);

  void Void(Work& work, const Key& key);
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

  void Changed(Work& work, const Key& key) override { Void(work, key); }
  void DeletedMissing(Work& work, const Key& key) override { Void(work, key); }
  void ChangedMany(Work& work, KeysChange change, const KeyChooser& chosen) override;
  void BeganLeading(Work& work) override;

  void VoidIf(Work& work, const KeyChooser& chosen);
  void End(Work& work, Table::iterator lease);
  void SweepAt(int64_t monotonic_ms);
  void Sweep(Work& work);

  Table leases_;
  std::set<std::pair<int64_t, const OwnedKey*>> by_end_;
  std::set<std::pair<uint64_t, const OwnedKey*>> by_holder_;
  Relaxed<size_t> count_;
  Relaxed<size_t> bytes_;
  int64_t sweep_ms_ = INT64_MAX;
  EventLoop::Timer timer_;  // For the thread of the shard's worker.
};

}  // namespace holdfast
