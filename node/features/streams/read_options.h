// The arguments of XREAD and XREADGROUP. For the thread that runs the command.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "node/command/call.h"

namespace holdfast {

struct ReadOptions {
  size_t IdAt(size_t key_at) const { return key_at + key_count; }

  size_t first_key = 0;
  size_t key_count = 0;
  size_t count = SIZE_MAX;  // For each stream.
  std::optional<int64_t> timeout_ms;
  std::optional<std::string_view> group;
  std::string_view consumer;
  std::optional<int64_t> claim_idle_ms;
  bool no_ack = false;
};

Result<ReadOptions> ParseReadOptions(const Call& call, bool for_group);
// For KeySpec::find. Any thread.
void FindStreamKeys(Args args, KeyList& keys);

}  // namespace holdfast
