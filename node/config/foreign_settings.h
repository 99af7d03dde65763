// Settings of Redis that Holdfast lacks. Any thread may call these functions.
#pragma once

#include <span>
#include <string_view>

namespace holdfast {

// One that cannot be skipped, because the server would be less protected, or would behave
// otherwise towards clients, than the file's author expects.
struct RefusedSetting {
  std::string_view name;
  std::string_view harmless;  // The value that turns the feature off, if there is one.
  std::string_view reason;
};

std::span<const RefusedSetting> RefusedSettings();

// The names that are skipped when a file or flag gives them.
std::span<const std::string_view> SkippedSettings();

}  // namespace holdfast
