// The options of XADD and XTRIM. For the thread that runs the command.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "node/command/call.h"
#include "storage/types/stream/trimming.h"

namespace holdfast {

struct StreamAddOptions {
  std::optional<TrimRule> trim;
  bool may_create = true;
  std::string_view producer;  // Empty without IDMP or IDMPAUTO.
  std::string_view token;     // Empty for IDMPAUTO.
  // What the client gave of the ID: nothing, the first, or both.
  std::optional<uint64_t> ms;
  std::optional<uint64_t> sequence;
  Args pairs;
};

Result<StreamAddOptions> ParseAddOptions(const Call& call);
Result<TrimRule> ParseTrimOptions(const Call& call);

}  // namespace holdfast
