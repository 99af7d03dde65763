#include "node/features/strings/value_condition.h"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text/ascii.h"

namespace holdfast {

std::string DigestOf(std::string_view value) {
  return fmt::format("{:016x}", XXH3_64bits(value.data(), value.size()));
}

std::optional<ValueCondition> ValueCondition::Parse(std::string_view word,
                                                    std::string_view argument) {
  if (IsWord(word, "ifeq")) return ValueCondition{false, true, argument};
  if (IsWord(word, "ifne")) return ValueCondition{false, false, argument};
  if (IsWord(word, "ifdeq")) return ValueCondition{true, true, argument};
  if (IsWord(word, "ifdne")) return ValueCondition{true, false, argument};
  return std::nullopt;
}

Result<bool> ValueCondition::HoldsFor(std::string_view value) const {
  if (!by_digest) return (value == operand) == wants_equal;
  if (operand.size() != 16) return Error("ERR must be exactly 16 hexadecimal characters");
  return IsWord(operand, DigestOf(value)) == wants_equal;
}

}  // namespace holdfast
