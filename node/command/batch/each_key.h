#pragma once

#include <array>
#include <span>

#include "node/command/batch/prefetch.h"
#include "node/command/call.h"

namespace holdfast {

// Calls `visit` with each key of a command that has nothing else, while the next ones load.
template <typename Visit>
void ForEachKey(Call& call, const Visit& visit) {
  if (call.ArgCount() == 2) return visit(call.KeyAt(1));
  struct Wanted {
    Key key;
  };
  std::array<Wanted, kPrefetchWindow> window;
  for (size_t at = 1; at < call.ArgCount();) {
    size_t count = 0;
    while (count < window.size() && at < call.ArgCount()) window[count++].key = call.KeyAt(at++);
    RunPrefetched(call.work(), std::span(window.data(), count), [&](const Wanted& wanted) {
      visit(wanted.key);
      return true;
    });
  }
}

}  // namespace holdfast
