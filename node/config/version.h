#pragma once

#include <string_view>

namespace holdfast {

std::string_view Version();

// Clients choose features by this, so it names the Redis whose commands are served.
constexpr std::string_view kRedisVersion = "8.8.0";

}  // namespace holdfast
