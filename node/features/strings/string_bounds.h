// Sizes of strings and ranges within them. For the thread that runs the command.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "node/command/call.h"
#include "node/config/settings.h"

namespace holdfast {

// A missing key reads as an empty string.
inline std::string_view StringOrEmpty(const Entry* entry) {
  return entry == nullptr ? std::string_view() : entry->string();
}

inline Status CheckStringSize(const Call& call, uint64_t size) {
  if (size <= call.settings().proto_max_bulk_len) return Ok();
  return Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
}

// Both ends count. As a client gives them, negative positions count from the end.
struct InclusiveRange {
  // GETRANGE and BITCOUNT take such a range for empty even if both ends lie before the string.
  bool ReversedFromEnd() const { return first < 0 && last < 0 && first > last; }
  // As in Redis, an end before the string stands for its first position.
  InclusiveRange Within(int64_t length) const {
    const auto resolve = [&](int64_t at) {
      return at < 0 ? std::max<int64_t>(at + length, 0) : at;
    };
    return {resolve(first), std::min(resolve(last), length - 1)};
  }
  bool empty() const { return first > last; }

  int64_t first = 0;
  int64_t last = -1;
};

}  // namespace holdfast
