#include "node/features/tracking/broadcast_keys.h"

#include <utility>

#include "node/engine/shard.h"
#include "node/features/tracking/trackers.h"

namespace holdfast {

void BroadcastKeys::Add(const Key& key, uint64_t writer_id) {
  // Changes to a shadow come whether or not they are wanted.
  if (!MayBeCached(key) || !trackers_.has_broadcasts() || shard().keyspace().IsHidden(key)) return;
  if (changed_.empty()) HearTurnEnds(true);
  uint64_t& sole_writer = changed_.emplace(key.name, writer_id).first->second;
  if (sole_writer != writer_id) sole_writer = kNoWriter;
}

void BroadcastKeys::TurnEnds(Work& /*work*/, std::string_view /*effects*/) {
  HearTurnEnds(false);
  trackers_.Broadcast(std::exchange(changed_, {}));
}

}  // namespace holdfast
