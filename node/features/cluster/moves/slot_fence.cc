#include "node/features/cluster/moves/slot_fence.h"

#include <fmt/core.h>

#include <utility>

#include "node/command/client.h"
#include "node/command/transaction.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/work.h"
#include "node/features/cluster/record/cluster_state.h"

namespace holdfast {
namespace {

void NoteChanged(Work& work, KeysChange change, const SlotSet& slots) {
  work.NoteChangedMany(change, [&](const Key& key) { return slots.Has(key.slot()); });
}

}  // namespace

bool SlotFence::Delays(const Client& client, const Command& command, int slot) const {
  if (slot >= 0 && delayed_.Has(slot)) return true;
  const bool queued = command.Has(kRunsQueue) && client.transaction != nullptr;
  if (slot >= 0 && !queued) return false;
  // A flush, or a script without keys, may write to any slot.
  const uint32_t flags = queued ? client.transaction->flags : command.flags;
  return (flags & kAllShards) != 0 && (flags & (kWrite | kMayWrite)) != 0 && !delayed_.empty();
}

Status SlotFence::Refusal(const Command& command, int slot) const {
  if (slot >= 0 && unsettled_.Has(slot)) {
    return Error(fmt::format("TRYAGAIN Slot {} is changing its owner", slot));
  }
  if (!command.Has(kFlushes)) return Ok();
  return Error("TRYAGAIN Slots of this group are changing their owner");
}

bool SlotFence::Expects(int slot) const {
  const std::lock_guard lock(sealed_mutex_);
  return sealed_.Has(slot);
}

void SlotFence::Show(Work& work, const moves::Record& record) {
  hidden_ = record.Hidden();
  {
    const std::lock_guard lock(sealed_mutex_);
    sealed_ = record.Sealed();
  }
  overdue_ &= sealed_;
  frozen_ -= hidden_;
  Update(work);
}

void SlotFence::Freeze(Work& work, const SlotSet& slots) {
  frozen_ = slots;
  Update(work);
}

void SlotFence::GiveUpWaiting(Work& work, const SlotSet& slots) {
  overdue_ |= slots & sealed_;
  Update(work);
}

void SlotFence::Update(Work& work) {
  Engine& engine = work.engine();
  INVARIANT(work.held().HasAll(engine.all_shards()));
  // Slots that were taken from a lost group are served once their old keys are gone.
  const SlotSet unclean = hidden_ & cluster_.record(work).owned;
  const SlotSet were_unsettled = std::exchange(unsettled_, sealed_ | frozen_ | unclean);
  delayed_ = unsettled_ - overdue_;
  any_ = !unsettled_.empty();
  engine.NoteProgress();

  const std::vector<SlotSet> shares = ByShard(engine, hidden_ | frozen_);
  for (const int shard : work.held()) {
    engine.shard(shard).FreezeSlots(shares[shard], shares[shard] & hidden_);
  }
  if (const SlotSet released = were_unsettled - unsettled_; !released.empty()) {
    NoteChanged(work, KeysChange::kThawed, released);
  }
}

void Evacuate(Work& work, const SlotSet& lost) {
  NoteChanged(work, KeysChange::kLost, lost);
  // Trackers drop all that they have cached: picking out the slots' keys would stall the shards.
  work.NoteFlush();
}

std::vector<SlotSet> ByShard(const Engine& engine, const SlotSet& slots) {
  std::vector<SlotSet> shares(engine.shard_count());
  for (const uint16_t slot : slots) shares[engine.ShardOfSlot(slot)].Add(slot);
  return shares;
}

}  // namespace holdfast
