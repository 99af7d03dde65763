#include "node/admin/move_watch.h"

#include <utility>

#include "node/features/cluster/cluster.h"
#include "node/features/cluster/moves/mover.h"
#include "node/resp/reply.h"

namespace holdfast {
namespace {

std::vector<SeenMove> MovesOf(moves::Core& core, GroupId self) {
  std::vector<SeenMove> seen;
  if (const moves::Outgoing out = core.Progress(); out.id != 0) {
    seen.push_back({self, out.target, out.slots, NameOf(out.phase), out.under_way(), out.keys,
                    out.total_keys});
  }
  for (const auto& [source, in] : core.record().in) {
    seen.push_back({source, self, in.slots, in.sealed ? "sealed" : "importing"});
  }
  return seen;
}

}  // namespace

void MoveWatch::Refresh(Cluster& cluster, bool leading) {
  if (!cluster.enabled()) return;
  {
    const std::lock_guard lock(state_->mutex);
    if (!leading) state_->moves.clear();
    if (!leading || std::exchange(state_->asking, true)) return;
  }
  const auto seen = std::make_shared<std::vector<SeenMove>>();
  cluster.mover().Ask(
      [seen, self = cluster.view()->self](moves::Core& core, moves::Time) {
        *seen = MovesOf(core, self);
        return [](Reply&) { return Ok(); };
      },
      [seen, state = state_](const Mover::Answer& answer) {
        Reply unused;
        if (!answer(unused).ok()) seen->clear();
        const std::lock_guard lock(state->mutex);
        state->moves = std::move(*seen);
        state->asking = false;
      });
}

std::vector<SeenMove> MoveWatch::Latest() const {
  const std::lock_guard lock(state_->mutex);
  return state_->moves;
}

}  // namespace holdfast
