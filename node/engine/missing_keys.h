#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/result.h"
#include "node/engine/owned_key.h"

namespace holdfast {

struct Effect;

// The keys whose values a deposed primary does not know, because writes that it executed never
// committed. All its other keys follow the log. It only rewrites effects, and touches no shard. One
// thread at a time.
class MissingKeySet {
 public:
  // It fails rather than take more memory than this.
  explicit MissingKeySet(size_t max_bytes) : max_bytes_(max_bytes) {}

  // Adds the keys that these effects touched, and returns their deletions.
  Result<std::string> Lose(std::string_view effects);
  // Returns those of these committed effects that can be applied without the missing keys. A key
  // that gets its value from one of them becomes missing too.
  Result<std::string> Filter(std::string_view effects);

  bool empty() const { return keys_.empty(); }
  // Some of the keys, as their deletions. It forgets a copy that has not ended.
  Result<std::string> Request();
  // A chunk of their KeyCopy. After the empty one, the keys that came are no longer missing.
  Status NoteCopied(std::string_view chunk);

 private:
  // False if it was missing before.
  bool Add(const Key& key);
  void FollowSwap(const Effect& effect);
  Status CheckSize() const;

  const size_t max_bytes_;
  std::unordered_set<OwnedKey, KeyHash, KeyEqual> keys_;
  size_t bytes_ = 0;
  std::vector<OwnedKey> copied_;
  // The log can make keys missing as fast as copies bring them.
  bool spread_ = false;
  int copies_outrun_ = 0;
};

}  // namespace holdfast
