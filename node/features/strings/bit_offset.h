#pragma once

#include <cstdint>
#include <string_view>

#include "base/text/number.h"
#include "node/command/call.h"
#include "node/config/settings.h"

namespace holdfast {

// A position that a string can reach. With a `field_width`, "#n" is the start of the nth such
// field. For the thread that runs the command.
inline Result<uint64_t> ParseBitOffset(const Call& call, size_t at, int field_width = 0) {
  const bool in_fields = field_width != 0 && call.Arg(at).starts_with('#');
  int64_t offset = ParseInteger(call.Arg(at).substr(in_fields ? 1 : 0)).value_or(-1);
  if (offset < 0 || (in_fields && __builtin_mul_overflow(offset, field_width, &offset)) ||
      static_cast<uint64_t>(offset) / 8 >= call.settings().proto_max_bulk_len) {
    return Error("ERR bit offset is not an integer or out of range");
  }
  return static_cast<uint64_t>(offset);
}

}  // namespace holdfast
