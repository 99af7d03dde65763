#include "node/features/strings/set_options.h"

namespace holdfast {
namespace {

// Each of these takes a word if it is an option that goes with those before it.

bool TakeFlag(std::string_view word, OptionsOf command, SetOptions& options) {
  if (command == OptionsOf::kGetEx) {
    return IsWord(word, "persist") && !options.unit && (options.persist = true);
  }
  if (IsWord(word, "nx")) return !options.only_if_present && (options.only_if_absent = true);
  if (IsWord(word, "xx")) return !options.only_if_absent && (options.only_if_present = true);
  if (IsWord(word, "keepttl")) return !options.unit && (options.keep_ttl = true);
  return IsWord(word, "get") && command == OptionsOf::kSet && (options.get = true);
}

bool TakeExpiry(const Call& call, size_t at, SetOptions& options) {
  const std::optional<ExpiryUnit> unit = ParseExpiryUnit(call.Arg(at));
  if (!unit || options.keep_ttl || options.persist) return false;
  if (options.unit && options.unit != unit) return false;
  options.unit = unit;
  options.time_at = at + 1;
  return true;
}

bool TakeCondition(const Call& call, size_t at, SetOptions& options) {
  const auto condition = ValueCondition::Parse(call.Arg(at), call.Arg(at + 1));
  if (!condition || options.only_if_absent || options.only_if_present) return false;
  if (options.condition && (options.condition->by_digest != condition->by_digest ||
                            options.condition->wants_equal != condition->wants_equal)) {
    return false;
  }
  options.condition = condition;
  return true;
}

}  // namespace

Result<int64_t> SetOptions::Expiry(const Call& call) const {
  if (!unit) return kNever;
  return ParsePositiveExpiry(call, time_at, *unit);
}

Result<SetOptions> ParseSetOptions(const Call& call, size_t first, OptionsOf command) {
  SetOptions options;
  for (size_t at = first; at < call.ArgCount(); ++at) {
    if (TakeFlag(call.Arg(at), command, options)) continue;
    if (at + 1 == call.ArgCount()) return SyntaxError();
    const bool taken = TakeExpiry(call, at, options) ||
                       (command == OptionsOf::kSet && TakeCondition(call, at, options));
    if (!taken) return SyntaxError();
    ++at;
  }
  return options;
}

}  // namespace holdfast
