#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "base/result.h"

namespace holdfast {

class Call;
class Work;

// Stops background expiry while an import repeats another server's writes. Those come late, so one
// of them may yet extend a key whose time has passed here. The hold is a key in the system
// database, so it survives a failover, and it lapses if the imports stop renewing it.
class ExpiryHold {
 public:
  // Any thread.
  bool ActiveAt(int64_t now_ms) const { return now_ms < until_ms_.load(std::memory_order_relaxed); }

  // With every shard: takes or renews one import's share in the hold, or gives it up.
  Status Change(Call& call, std::string_view import, bool wanted);
  // Catches up with the stored key, if the work has its shard.
  void Refresh(Work& work);

 private:
  std::atomic<int64_t> until_ms_ = 0;
};

}  // namespace holdfast
