#include "replication/messages/log_order.h"

#include <algorithm>

namespace holdfast {

using consensus::Core;
using consensus::Index;
using consensus::Position;

void LogOrder::Stamp(Packet& packet, bool has_read_replicas) const {
  const bool sync_is_put_off = driver_.Inspect([&](const LogView& view, const Core& core) {
    const Position released = primary_.released();
    const bool ahead = released.index > view.commit && core.log().Holds(released);
    const Index commit = std::clamp(view.commit, view.base, view.last);
    packet.group_id = view.group_id;
    packet.follows = ahead ? released : Position{commit, core.log().TermAt(commit)};
    return ahead && view.alone;
  });
  // Read replicas get only what is synced, and would hold the packet for up to a second.
  if (sync_is_put_off && has_read_replicas) persister_.SyncSoon();
}

LogOrder::Turn LogOrder::TurnOf(const Packet& packet) const {
  const Position follows = packet.follows;
  if (follows.index == 0) return Turn::kCome;
  return driver_.Inspect([&](const LogView& view, const Core& core) {
    if (packet.group_id != view.group_id) return Turn::kNever;
    // An entry counts as applied once it is in the shards' inboxes, where a read queues behind it.
    const Applier::Progress progress = applier_.progress(view);
    const bool leads = primary_.active() && view.leading;
    if (!leads && !progress.current) return Turn::kLater;
    const Index applied = leads ? view.last : std::clamp(progress.applied, view.base, view.last);
    if (applied < follows.index) {
      return core.log().TermAt(applied) > follows.term ? Turn::kNever : Turn::kLater;
    }
    return follows.index < view.base || core.log().Holds(follows) ? Turn::kCome : Turn::kNever;
  });
}

}  // namespace holdfast
