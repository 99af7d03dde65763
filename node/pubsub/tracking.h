// Client-side caching: who has read which keys, and must be told when they change.
#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "node/relaxed.h"
#include "storage/hash.h"

namespace holdfast {

class Client;

// One client's tracking, from CLIENT TRACKING ON to OFF.
struct Tracker {
  enum class Mode : uint8_t { kEveryRead, kOptIn, kOptOut, kBroadcast };

  // Any thread. With no key, it invalidates everything. `writer` may be null.
  void Invalidate(const std::string_view* key, const Client* writer) const;

  std::weak_ptr<Client> owner;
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
  bool empty() const { return readers_.empty(); }
  size_t size() const { return readers_.size(); }
  // Past `limit` keys, unless that is 0, some other key is invalidated to make room.
  void Add(std::string_view key, const std::shared_ptr<Tracker>& tracker, size_t limit);
  void Changed(std::string_view key, const Client* writer);
  void Clear() { readers_.clear(); }

 private:
  struct Hasher {
    using is_transparent = void;
    size_t operator()(std::string_view key) const { return HashBytes(key); }
  };
  struct Readers {
    std::set<std::weak_ptr<Tracker>, std::owner_less<>> trackers;
    size_t sweep_at = 8;
  };

  std::unordered_map<std::string, Readers, Hasher, std::equal_to<>> readers_;
};

// The node's trackers. A client's own thread starts and stops it; any thread may call the rest.
class Trackers {
 public:
  // Gives the client a tracker unless it has one, and adds the prefixes.
  void Start(Client& client, Tracker::Mode mode, const std::set<std::string>& prefixes);
  void Stop(Client& client);

  bool has_broadcasts() const { return has_broadcasts_.load(std::memory_order_relaxed); }
  void Broadcast(std::string_view key, const Client* writer) const;
  void InvalidateAll() const;
  size_t size() const;

 private:
  mutable std::shared_mutex mutex_;
  std::unordered_set<const Tracker*> all_;
  std::unordered_set<const Tracker*> broadcasts_;
  std::atomic<bool> has_broadcasts_ = false;
};

}  // namespace holdfast
