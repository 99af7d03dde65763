#pragma once

#include <mutex>
#include <vector>

#include "base/result.h"
#include "cluster/move/record.h"
#include "node/engine/work.h"
#include "storage/keyspace/slot_set.h"

namespace holdfast {

class Client;
class ClusterState;
class Engine;
struct Command;

// The slots that stand still because of a move, and what that means for clients. It is changed only
// by work that has every shard, and read by work that has one, so all parts of a batch see the
// same.
class SlotFence {
 public:
  explicit SlotFence(const ClusterState& cluster) : cluster_(cluster) {}

  // Whether the work has to ask the next two about its commands.
  bool Hinders(const Work& work) const {
    return !work.held().empty() && any_ && work.ticket().leading;
  }
  // Whether a command has to wait. `slot` is negative if it has none.
  bool Delays(const Client& client, const Command& command, int slot) const;
  // The error for a command that could not wait, or has waited in vain.
  Status Refusal(const Command& command, int slot) const;
  // Whether the slot's import is sealed. Any thread.
  bool Expects(int slot) const;

  // Follows the group's record, on primaries and replicas.
  void Show(Work& work, const moves::Record& record);
  // The source's slots whose last writes are on their way. None thaws them.
  void Freeze(Work& work, const SlotSet& slots);
  // Commands stop waiting for those of these slots that are sealed. Their source may be down.
  void GiveUpWaiting(Work& work, const SlotSet& slots);
  // After a change of the slots that the group owns.
  void Update(Work& work);

 private:
  const ClusterState& cluster_;
  SlotSet hidden_;
  mutable std::mutex sealed_mutex_;
  SlotSet sealed_;
  SlotSet overdue_;
  SlotSet frozen_;
  // These follow from the above.
  SlotSet unsettled_;
  SlotSet delayed_;
  bool any_ = false;
};

// Sends away whoever has an interest in slots that the group has lost. The work has every shard,
// and serves blocked clients afterwards.
void Evacuate(Work& work, const SlotSet& lost);

// Each shard's share of the slots, by its number.
std::vector<SlotSet> ByShard(const Engine& engine, const SlotSet& slots);

}  // namespace holdfast
