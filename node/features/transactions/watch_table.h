#pragma once

#include <cstddef>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "base/relaxed.h"
#include "node/engine/owned_key.h"
#include "node/engine/shard_extension.h"

namespace holdfast {

struct Watch;

// Who watches the keys of one shard. For whoever has the shard.
class WatchTable final : private ShardExtension {
 public:
  explicit WatchTable(Shard& owner) : ShardExtension(owner) {}

  // Any thread.
  size_t key_count() const { return key_count_; }
  void Add(const Key& key, Watch& watch);
  void Remove(const Key& key, Watch& watch);

 private:
  void Changed(Work& work, const Key& key) override;
  void Replacing(Work& work, int db, std::optional<int> swapped_with) override;
  void ChangedMany(Work& work, KeysChange change, const KeyChooser& chosen) override;

  void BreakIf(const KeyChooser& chosen);
  void Recount();

  std::unordered_map<OwnedKey, std::unordered_set<Watch*>, KeyHash, KeyEqual> watches_;
  Relaxed<size_t> key_count_;
};

}  // namespace holdfast
