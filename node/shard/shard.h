#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "node/pubsub/tracking.h"
#include "node/shard/background_work.h"
#include "node/shard/blocking.h"
#include "node/shard/fill_leases.h"
#include "node/shard/shard_figures.h"
#include "node/shard/watch.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {

class LockTable;
class SlotExport;

// A keyspace, and the clients that have an interest in its keys. Only the Work that has the shard
// may use it, except where a method says otherwise.
class Shard final : private KeyObserver {
 public:
  Shard(ShardWorker& worker, int databases, uint64_t seed, std::atomic<uint64_t>& fence_counter);

  Keyspace& keyspace() { return keyspace_; }
  WatchTable& watches() { return watches_; }
  BlockedTable& blocked() { return blocked_; }
  FillLeases& fill_leases() { return fill_leases_; }
  TrackedKeys& tracked() { return tracked_; }
  LockTable& locks() { return *locks_; }
  // Null unless slots are on their way out. It is given the effects of every turn.
  std::shared_ptr<SlotExport>& slot_export() { return slot_export_; }
  // Any thread.
  BackgroundWork& background() { return background_; }
  const ShardFigures& figures() const { return figures_; }

  // Only two epochs are ever open. The log takes the older one's effects once its work has ended.
  EffectBuffer& effects(uint64_t epoch) { return effects_[epoch % 2].buffer; }

  void BeginTurn(Work& work, Turn turn);
  // Makes known what the turn has changed.
  void EndTurn();
  void BeginSnapshot(std::shared_ptr<SnapshotSink> sink);
  // See Keyspace::FreezeSlots.
  void SetAside(const SlotSet& still, const SlotSet& hidden);
  // Growth that the node's total does not have yet.
  int64_t unreported_memory() const {
    return static_cast<int64_t>(keyspace_.memory() - reported_memory_);
  }

 private:
  void UpdateFigures();
  // Tells the clients that may have the key in their caches.
  void Invalidate(const Key& key, const Client* writer);
  void Changed(const Key& key) override;
  void Happened(KeyEvent event, const Key& key) override;
  void Replacing(int db, std::optional<int> swapped_with) override;
  void Large(const Key& key, const Entry& entry) override;

  struct alignas(64) PaddedBuffer {
    EffectBuffer buffer;
  };

  const int index_;
  Work* work_ = nullptr;
  Keyspace keyspace_;
  WatchTable watches_;
  BlockedTable blocked_;
  TrackedKeys tracked_;
  std::shared_ptr<LockTable> locks_;
  FillLeases fill_leases_;
  std::shared_ptr<SlotExport> slot_export_;
  BackgroundWork background_;
  size_t reported_memory_ = 0;
  size_t effects_before_ = 0;
  uint64_t saved_changes_ = 0;
  uint64_t counted_changes_ = 0;
  ShardFigures figures_;
  std::array<PaddedBuffer, 2> effects_;
};

}  // namespace holdfast
