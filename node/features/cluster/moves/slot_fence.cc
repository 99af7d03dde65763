#include "node/features/cluster/moves/slot_fence.h"

#include <fmt/core.h>

#include <utility>

#include "node/command/client.h"
#include "node/features/cluster/cluster.h"
#include "node/features/locks/lock_table.h"
#include "node/engine/engine.h"
#include "node/features/cache/fill_leases.h"
#include "node/engine/shard.h"
#include "node/engine/work.h"

namespace holdfast {
namespace {

void WakeWaiters(Work& work, const SlotSet& slots) {
  const auto in_slots = [&](const Key& key) { return slots.Has(key.slot()); };
  for (const int index : work.held()) {
    Shard& shard = work.engine().shard(index);
    if (shard.blocked().ChangedIf(in_slots)) work.NoteReady();
    shard.locks().WakeIf(work, in_slots);
  }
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
  if (command.name != "flushall" && command.name != "flushdb") return Ok();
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
  Node& node = work.node();
  INVARIANT(work.held().HasAll(node.all_shards()));
  // Slots that were taken from a lost group are served once their old keys are gone.
  const SlotSet unclean = hidden_ & node.cluster()->record(work).owned;
  const SlotSet were_unsettled = std::exchange(unsettled_, sealed_ | frozen_ | unclean);
  delayed_ = unsettled_ - overdue_;
  any_ = !unsettled_.empty();
  node.NoteProgress();

  const std::vector<SlotSet> shares = ByShard(node, hidden_ | frozen_);
  for (const int shard : work.held()) {
    node.shard(shard).SetAside(shares[shard], shares[shard] & hidden_);
  }
  if (const SlotSet released = were_unsettled - unsettled_; !released.empty()) {
    WakeWaiters(work, released);
  }
}

void Evacuate(Work& work, const SlotSet& lost) {
  const auto is_lost = [&](const Key& key) { return lost.Has(key.slot()); };
  for (const int shard : work.held()) {
    work.engine().shard(shard).watches().ChangedIf(is_lost);
    work.engine().shard(shard).locks().CloseKeepersIf(is_lost);
  }
  VoidFillLeases(work, is_lost);
  WakeWaiters(work, lost);
  // Trackers drop all that they have cached: picking out the slots' keys would stall the shards.
  work.NoteFlush();
}

std::vector<SlotSet> ByShard(const Node& node, const SlotSet& slots) {
  std::vector<SlotSet> shares(node.shard_count());
  for (const uint16_t slot : slots) shares[node.ShardOfSlot(slot)].Add(slot);
  return shares;
}

}  // namespace holdfast
