// Client-side caching: who has read which keys, and must be told when they change.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/hash.h"
#include "base/relaxed.h"

namespace holdfast {

class Client;
class Trackers;
class Work;

// Each key that has changed, with the ID of the client that alone changed it, or else 0.
using ChangedKeys = std::map<std::string, uint64_t, std::less<>>;

// One client's tracking, from CLIENT TRACKING ON to OFF.
struct Tracker {
  enum class Mode : uint8_t { kEveryRead, kOptIn, kOptOut, kBroadcast };

  // Any thread. With no keys, it invalidates everything.
  void Invalidate(std::vector<std::string> keys) const;

  std::weak_ptr<Client> owner;
  uint64_t owner_id = 0;
  Mode mode = Mode::kEveryRead;
  Relaxed<bool> skips_own_writes;
  // For the owner's thread.
  uint64_t redirect = 0;
  bool redirect_broken = false;
  std::set<std::string> prefixes;  // Changed through Trackers.
};

// The keys of one shard that trackers have read, whatever their database. For whoever has the
// shard.
class TrackedKeys {
 public:
  explicit TrackedKeys(Trackers& trackers) : trackers_(trackers) {}

  bool empty() const { return readers_.empty(); }
  // Each key once for each of its readers. Any thread.
  size_t item_count() const { return item_count_; }
  // `tracking-table-max-keys` is for the node. Past it, the shards that have over their share
  // invalidate keys: one for each that they add, and more in Trim, which returns whether to go on.
  void Add(const Work& work, std::string_view key, const std::shared_ptr<Tracker>& tracker);
  bool Trim(const Work& work);
  // `writer` is null for a change that nobody asked for.
  void Changed(std::string_view key, const Client* writer);
  // The same for the trackers that have prefixes instead of keys.
  void Broadcast(std::string_view key, const Client* writer);
  void Clear();
  // Sends what has waited: broadcasts, so that one message has many keys, and a writer's own
  // invalidations, which follow its reply.
  void EndTurn() {
    if (any_waiting_) SendWaiting();
  }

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

  bool MakeRoom(const Work& work, size_t for_keys);
  void Invalidate(Table::iterator key, const Client* writer);
  void SendWaiting();

  Trackers& trackers_;
  Table readers_;
  Relaxed<size_t> item_count_;
  size_t next_bucket_ = 0;
  bool any_waiting_ = false;
  ChangedKeys broadcasts_;
  std::vector<std::pair<std::shared_ptr<Tracker>, std::string>> own_writes_;
};

// The node's trackers. A client's own thread starts and stops it; any thread may call the rest.
class Trackers {
 public:
  // Gives the client a tracker unless it has one, and adds the prefixes.
  void Start(Client& client, Tracker::Mode mode, const std::set<std::string>& prefixes);
  void Stop(Client& client);

  bool has_broadcasts() const { return has_broadcasts_.load(std::memory_order_relaxed); }
  // One message for each tracker and prefix.
  void Broadcast(const ChangedKeys& changed) const;
  void InvalidateAll() const;
  size_t key_count() const { return key_count_; }
  // Those that several trackers have count once.
  size_t CountPrefixes() const;

 private:
  friend class TrackedKeys;

  mutable std::shared_mutex mutex_;
  std::unordered_set<const Tracker*> all_;
  std::unordered_set<const Tracker*> broadcasts_;
  std::atomic<bool> has_broadcasts_ = false;
  // Apart from the flag, which every write reads.
  alignas(64) std::atomic<size_t> key_count_ = 0;
};

}  // namespace holdfast
