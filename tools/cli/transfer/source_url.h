#pragma once

#include <string_view>

#include "tools/cli/remote.h"

namespace holdfast::cli {

// Whose URL it is, for errors, and the environment variable that may have its password.
struct UrlOwner {
  const char* name;
  const char* password_variable;
};
constexpr UrlOwner kSourceUrl{"the source", "HOLDFAST_SOURCE_AUTH"};
constexpr UrlOwner kSentinelUrl{"the Sentinel", "HOLDFAST_SENTINEL_AUTH"};

// Reads redis[s]://[[user]:password@]host[:port]. The from-* options say how to speak TLS. An error
// never quotes the URL.
Result<Remote> ParseSourceUrl(std::string_view url, const Arguments& arguments, UrlOwner owner);

}  // namespace holdfast::cli
