// The options of SET, MSETEX and GETEX. For the thread that runs the command.
#pragma once

#include <cstdint>
#include <optional>

#include "node/command/arguments/expiry_options.h"
#include "node/command/call.h"
#include "node/features/strings/value_condition.h"

namespace holdfast {

enum class OptionsOf : uint8_t { kSet, kMSetEx, kGetEx };

struct SetOptions {
  // Unix milliseconds, maybe in the past, or kNever if no time is given.
  Result<int64_t> Expiry(const Call& call) const;

  bool only_if_absent = false;   // NX
  bool only_if_present = false;  // XX
  bool get = false;
  bool keep_ttl = false;
  bool persist = false;
  std::optional<ValueCondition> condition;
  std::optional<ExpiryUnit> unit;
  size_t time_at = 0;  // The position of the argument that `unit` applies to.
};

// Reads the arguments from `first` on. An option may be repeated, and the last one counts.
Result<SetOptions> ParseSetOptions(const Call& call, size_t first, OptionsOf command);

}  // namespace holdfast
