#pragma once

#include <array>
#include <span>

#include "node/command/batch/prefetch.h"
#include "node/command/call.h"

namespace holdfast {

// For a command whose arguments are keys, each with `step` - 1 more after it: calls `visit` with
// each key and its position, while the next ones load.
template <typename Visit>
void ForEachKey(Call& call, size_t step, const Visit& visit) {
  if (call.ArgCount() == 1 + step) return visit(call.KeyAt(1), size_t{1});
  struct Wanted {
    Key key;
    size_t at;
  };
  std::array<Wanted, kPrefetchWindow> window;
  for (size_t at = 1; at < call.ArgCount();) {
    size_t count = 0;
    for (; count < window.size() && at < call.ArgCount(); at += step) {
      window[count++] = {call.KeyAt(at), at};
    }
    RunPrefetched(call.work(), std::span(window.data(), count), [&](const Wanted& wanted) {
      visit(wanted.key, wanted.at);
      return true;
    });
  }
}

}  // namespace holdfast
