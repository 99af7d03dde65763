// The arguments of the commands that take "FIELDS count field...". For the command's thread.
#pragma once

#include <cstdint>
#include <optional>

#include "node/command/arguments/expiry_options.h"
#include "node/command/call.h"

namespace holdfast {

struct FieldOptions {
  Args fields;                    // For HSETEX, each is followed by its value.
  std::optional<int64_t> expiry;  // Unix milliseconds, perhaps in the past. PERSIST gives kNever.
  ExpiryCondition condition;
  bool keep_expiry = false;
  bool only_new = false;
  bool only_existing = false;
};

// For commands that take nothing else after the key.
Result<Args> ParseFieldList(const Call& call);
// For HEXPIRE and its kin. These three take their options on either side of the fields.
Result<FieldOptions> ParseExpireFields(const Call& call, ExpiryUnit unit);
Result<FieldOptions> ParseGetExFields(const Call& call);
Result<FieldOptions> ParseSetExFields(const Call& call);

}  // namespace holdfast
