#pragma once

#include <string_view>

#include "base/result.h"
#include "node/engine/engine_observer.h"

namespace holdfast {

class Call;

// Stops background expiry while an import repeats another server's writes. Those come late, so one
// of them may yet extend a key whose time has passed here. The hold is a key in the system
// database, so it survives a failover, and it lapses if the imports stop renewing it.
class ExpiryHold final : public EngineObserver {
 public:
  // With every shard: takes or renews one import's share in the hold, or gives it up.
  static Status Change(Call& call, std::string_view import, bool wanted);

 private:
  Status Replayed(Work& work, bool whole) override;
  // Tells the engine what the stored key says, if the work has its shard.
  static void Refresh(Work& work);
};

}  // namespace holdfast
