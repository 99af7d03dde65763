#pragma once

#include <cstdint>

#include "base/result.h"
#include "node/command/command_filter.h"
#include "node/features/cluster/record/cluster_state.h"
#include "node/features/cluster/redirects/slot_load.h"

namespace holdfast {

class SlotFence;

// Whether a request belongs on this node of a cluster, and where it belongs if not. It counts the
// load of those that do. SlotFilter says who may call it.
class Redirects final : public SlotFilter, private ClusterObserver {
 public:
  Redirects(Engine& engine, ClusterState& cluster, const SlotFence& fence);

  SlotLoad& load() { return load_; }

 private:
  // It goes by the committed map.
  Status Screen(const Client& client, const Command& command, Args args) override;
  bool Hinders(const Work& work) const override;
  bool Delays(const Client& client, const Command& command, int slot) const override;
  void Run(Runner& runner, Client& client, const SlotRequest& request, Reply& reply) override;
  Status CheckAgain(Work& work, const Client& client, const Command& command, Args args) override;
  Status CheckNested(Call& caller, const Command& command, Args args) override;

  void OwnedChanged(Work& work, const SlotSet& gained, const SlotSet& lost) override;

  // The check that counts, within the work that runs the request. An error may make the work's
  // replies wait for a give-up to commit.
  Status CheckSlot(Work& work, const Client& client, const Command& command, int slot);
  // For a command that `script` calls. A script with keys has only their slot.
  Status CheckScriptCall(Call& script, const Command& command, Args args);
  // `claim` may be null.
  Status Redirect(const Client& client, const ClusterRecord& view, uint16_t slot,
                  const Claim* claim) const;
  Status Moved(const Client& client, uint16_t slot, const NodeInfo& to) const;

  Engine& engine_;
  ClusterState& cluster_;
  const SlotFence& fence_;
  SlotLoad load_;
};

}  // namespace holdfast
