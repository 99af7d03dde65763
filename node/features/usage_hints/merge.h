#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"

namespace holdfast {

class Engine;

// What a hint does to its key. None cools a key whose own use is still unreported.
enum class Merge : uint8_t {
  kReplace,           // From one who knows better: the primary, or the node's own file.
  kReplaceAndReport,  // The same, and the rest of the group has yet to hear it.
  kRaiseAndReport,    // From a replica, which has seen only some of the key's use.
};

// Applies a batch that was made `age_ms` ago, in short turns. It skips the keys that do not exist,
// and a batch of another policy's kind. On an error nothing has changed. Any thread but a worker's.
Status MergeHints(Engine& engine, std::string_view batch, int64_t age_ms, Merge merge);

}  // namespace holdfast
