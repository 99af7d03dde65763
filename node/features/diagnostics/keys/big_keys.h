#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "node/engine/shard_extension.h"
#include "node/features/diagnostics/keys/key_size.h"
#include "node/features/diagnostics/keys/named_key.h"

namespace holdfast {

class Keyspace;
template <typename T>
class PerShard;
struct Settings;

struct BigKey {
  NamedKey key;
  KeySize size;
};

// One shard's biggest keys among those over a threshold. The write path names them. A search in
// the background is needed only when a threshold changes, or when room opens for a key that was
// left out. Only the Work that has the shard may call it, except where a method says otherwise.
class BigKeys final : public ShardExtension {
 public:
  static constexpr size_t kMaxKeys = 128;

  struct Report {
    std::vector<BigKey> keys;
    bool complete = true;  // No big key is left out.
  };

  using ShardExtension::ShardExtension;

  // Takes up changed thresholds, drops keys that are gone or have shrunk, and publishes the rest.
  void Refresh(const Settings& settings);

  // As of the last Refresh. Any thread.
  Report report() const;

 private:
  struct Thresholds {
    bool operator==(const Thresholds&) const = default;
    bool PassedBy(const KeySize& size) const;

    size_t string_bytes = SIZE_MAX;
    size_t elements = SIZE_MAX;
    size_t collection_bytes = SIZE_MAX;
  };

  void Large(const Key& key, const Entry& entry) override { Consider(key, KeySize::Of(entry)); }
  void Replacing(Work& work, int db, std::optional<int> swapped_with) override;
  bool Step(Work& work) override;

  void Consider(const Key& key, const KeySize& size);
  // False if no search is left to do.
  bool StepSearch(const Keyspace& keyspace);
  // Whether the key is still big. It updates the size.
  bool Recheck(Keyspace& keyspace, uint64_t hash, BigKey& big) const;

  Thresholds thresholds_;
  std::unordered_multimap<uint64_t, BigKey> keys_;  // By the hash of the name.
  size_t left_out_ = 0;  // The memory of the biggest key that found no room, or 0.
  size_t floor_ = 0;     // While the list is full, a key of no more memory cannot enter.
  std::vector<int> databases_to_search_;
  bool search_wanted_ = false;
  uint64_t cursor_ = 0;
  int64_t next_refill_ms_ = 0;
  int64_t next_refresh_ms_ = 0;

  mutable std::mutex mutex_;
  Report report_;
};

// Of all shards, the biggest first. With a `viewer`, it leaves out the keys that this user may not
// read. Any thread; it waits for no shard.
BigKeys::Report BiggestKeys(const PerShard<BigKeys>& shards, const User* viewer);

}  // namespace holdfast
