#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/relaxed.h"
#include "storage/effects/key.h"

namespace holdfast {

class Client;
class Work;

// For a change that no client asked for. The IDs of clients start at 1.
constexpr uint64_t kNoWriter = 0;

// The ID of the client whose command is running.
uint64_t WriterIn(const Work& work);
// A shadow counts, since CACHE.GET answers from it.
inline bool MayBeCached(const Key& key) { return key.db >= 0 || IsShadowDb(key.db); }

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

}  // namespace holdfast
