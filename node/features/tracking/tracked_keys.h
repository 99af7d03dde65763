#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/hash.h"
#include "base/relaxed.h"
#include "node/engine/shard_extension.h"
#include "node/features/tracking/tracker.h"

namespace holdfast {

// The keys of one shard that trackers have read, whatever their database. For whoever has the
// shard.
class TrackedKeys final : private ShardExtension {
 public:
  // `node_keys` counts the keys of all shards.
  TrackedKeys(Shard& owner, std::atomic<size_t>& node_keys)
      : ShardExtension(owner), node_keys_(node_keys) {}

  // Each key once for each of its readers. Any thread.
  size_t item_count() const { return item_count_; }
  // `tracking-table-max-keys` is for the node. Past it, the shards that have over their share
  // invalidate keys: one for each that they add, and more in the background.
  void Add(const Work& work, std::string_view key, const std::shared_ptr<Tracker>& tracker);
  void Clear();

 private:
  struct Hasher {
    using is_transparent = void;
    size_t operator()(std::string_view key) const { return HashBytes(key); }
  };
  struct Readers {
    std::set<std::weak_ptr<Tracker>, std::owner_less<>> trackers;
    size_t sweep_at = 8;
  };

  using Table = std::unordered_map<std::string, Readers, Hasher, std::equal_to<>>;

  void Changed(Work& work, const Key& key) override { Drop(key, WriterIn(work)); }
  // Even a tracker that skips its own writes must hear of this.
  void Lapsed(Work& /*work*/, const Key& key) override { Drop(key, kNoWriter); }
  // Sends a writer's own invalidations, which follow its reply.
  void TurnEnds(Work& work, std::string_view effects) override;
  void ChangedMany(Work& work, KeysChange change, const KeyChooser& chosen) override;
  bool Step(Work& work) override;

  bool MakeRoom(const Work& work, size_t for_keys);
  void Drop(const Key& key, uint64_t writer_id);
  void Invalidate(Table::iterator key, uint64_t writer_id);

  std::atomic<size_t>& node_keys_;
  Table readers_;
  Relaxed<size_t> item_count_;
  size_t next_bucket_ = 0;
  std::vector<std::pair<std::shared_ptr<Tracker>, std::string>> own_writes_;
};

}  // namespace holdfast
