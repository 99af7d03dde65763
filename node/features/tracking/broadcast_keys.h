#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "node/engine/shard_extension.h"
#include "node/features/tracking/tracker.h"

namespace holdfast {

class Trackers;

// Each key that has changed, with the ID of the client that alone changed it, or else kNoWriter.
using ChangedKeys = std::map<std::string, uint64_t, std::less<>>;

// Gathers the keys that one turn of a shard changes, for the trackers that have prefixes instead of
// keys, so that one message has many. For whoever has the shard.
class BroadcastKeys final : private ShardExtension {
 public:
  BroadcastKeys(Shard& owner, const Trackers& trackers)
      : ShardExtension(owner), trackers_(trackers) {}

  // Any thread, one at a time.
  void SetWanted(bool wanted) { HearKeys(wanted); }

 private:
  void Changed(Work& work, const Key& key) override { Add(key, WriterIn(work)); }
  void Lapsed(Work& /*work*/, const Key& key) override { Add(key, kNoWriter); }
  void TurnEnds(Work& work, std::string_view effects) override;

  void Add(const Key& key, uint64_t writer_id);

  const Trackers& trackers_;
  ChangedKeys changed_;
};

}  // namespace holdfast
