// Conditions on a string's present value, for SET and DELEX. Any thread.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace holdfast {

// XXH3, as 16 hexadecimal digits.
std::string DigestOf(std::string_view value);

struct ValueCondition {
  // From IFEQ, IFNE, IFDEQ or IFDNE and the argument after it.
  static std::optional<ValueCondition> Parse(std::string_view word, std::string_view argument);

  Result<bool> HoldsFor(std::string_view value) const;

  bool by_digest = false;
  bool wants_equal = false;
  std::string_view operand;
};

}  // namespace holdfast
