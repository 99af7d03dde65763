#pragma once

#include <cstddef>
#include <cstdint>

#include "base/result.h"
#include "node/engine/per_shard.h"
#include "node/features/cache/fill_leases.h"

namespace holdfast {

class Client;
class Dispatcher;

// Cache protection: the fill leases of each shard, within limits for the whole node.
class Cache {
 public:
  explicit Cache(Dispatcher& dispatcher);

  // These two are for the work that has the key's shard.
  FillLeases& LeasesOf(const Work& work, const Key& key) { return leases_.Of(work, key); }
  // Returns the new lease's token, or the error for the node's limits. The key is not Taken.
  Result<int64_t> Grant(Work& work, const Key& key, Client& holder, int64_t length_ms);

  // Any thread.
  size_t CountLeases() const;

 private:
  Status CheckLimits(const Settings& settings, const Key& key) const;

  PerShard<FillLeases> leases_;
};

}  // namespace holdfast
