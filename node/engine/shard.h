#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "node/engine/background_work.h"
#include "node/engine/blocking.h"
#include "node/engine/shard_extension.h"
#include "node/engine/shard_figures.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {

// A keyspace, those who wait for its keys, and the state that features keep beside it. Only the
// Work that has the shard may use it, except where a method says otherwise.
class Shard final : private KeyObserver {
 public:
  Shard(ShardWorker& worker, int databases, uint64_t seed, std::atomic<uint64_t>& fence_counter);

  Keyspace& keyspace() { return keyspace_; }
  BlockedTable& blocked() { return blocked_; }

  // Any thread.
  int index() const { return index_; }
  ShardWorker& worker() const { return worker_; }
  BackgroundWork& background() { return background_; }
  ShardFigures& figures() { return figures_; }
  std::span<ShardExtension* const> extensions() const { return extensions_; }

  // Only two epochs are ever open. The log takes the older one's effects once its work has ended.
  EffectBuffer& effects(uint64_t epoch) { return effects_[epoch % 2].buffer; }

  void BeginTurn(Work& work, Turn turn);
  // Makes known what the turn has changed.
  void EndTurn();
  void BeginSnapshot(std::shared_ptr<SnapshotSink> sink);
  // See Keyspace::FreezeSlots.
  void FreezeSlots(const SlotSet& frozen, const SlotSet& hidden);
  // See ShardExtension.
  void DeletedMissing(const Key& key);

  // Growth that the node's total does not have yet.
  int64_t unreported_memory() const {
    return static_cast<int64_t>(keyspace_.memory() - reported_memory_);
  }
  // Adds it, and returns how much it was.
  int64_t ReportMemory();

 private:
  friend class ShardExtension;

  struct alignas(64) PaddedBuffer {
    EffectBuffer buffer;
  };

  // Calls `tell` for each extension whose bit is set.
  template <typename Tell>
  void TellEach(uint32_t bits, const Tell& tell);
  void UpdateFigures();

  void Changed(const Key& key) override;
  void Happened(KeyEvent event, const Key& key) override;
  void Replacing(int db, std::optional<int> swapped_with) override;
  void Large(const Key& key, const Entry& entry) override;

  const int index_;
  ShardWorker& worker_;
  Work* work_ = nullptr;
  // A bit for each extension.
  std::atomic<uint32_t> hearing_keys_ = 0;
  std::atomic<uint32_t> hearing_turn_ends_ = 0;
  Keyspace keyspace_;
  BlockedTable blocked_;
  std::vector<ShardExtension*> extensions_;
  BackgroundWork background_;
  size_t reported_memory_ = 0;
  size_t effects_before_ = 0;
  uint64_t saved_changes_ = 0;
  uint64_t counted_changes_ = 0;
  ShardFigures figures_;
  std::array<PaddedBuffer, 2> effects_;
};

}  // namespace holdfast
