// What a script or library declares about itself on its first line. Any thread.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace holdfast {

enum ScriptFlag : uint8_t {
  kNoWrites = 1 << 0,
  kAllowOom = 1 << 1,
  kNoCluster = 1 << 3,
  // A script without a shebang. Its commands are checked one by one, and not all at its start.
  kUndeclared = 1 << 7,
};

// Flag `1 << n` has name n.
constexpr std::array<std::string_view, 5> kScriptFlagNames = {
    "no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"};

std::optional<uint8_t> FindScriptFlag(std::string_view name);

Result<uint8_t> ParseScriptFlags(std::string_view source);
Result<std::string> ParseLibraryName(std::string_view source);
// Checks the name of a library or function.
Status CheckName(std::string_view name);
// The Lua text, with the same line numbers.
std::string_view WithoutShebang(std::string_view source);

}  // namespace holdfast
