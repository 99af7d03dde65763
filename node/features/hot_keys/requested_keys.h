// The keys that a call is counted for. Any thread.
#pragma once

#include <cstdint>

#include "node/command/call.h"

namespace holdfast {

// The commands that these run are counted themselves.
inline bool RunsOthers(const Command& command) { return command.Has(kRunsQueue | kRunsScript); }

template <typename Visit>
void ForEachRequestedKey(const Call& call, const Visit& visit) {
  if (call.command().one_key) return visit(call.KeyAt(1));
  KeyList keys;
  call.command().FindKeys(call.ArgsFrom(0), keys);
  for (const uint32_t at : keys.positions) visit(call.KeyAt(at));
}

}  // namespace holdfast
