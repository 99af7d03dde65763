#pragma once

#include <string_view>

#include "tools/cli/remote.h"

namespace holdfast::cli {

// Reads redis[s]://[[user]:password@]host[:port]. Without a password in it, HOLDFAST_SOURCE_AUTH
// gives one. The from-* options say how to speak TLS. An error never quotes the URL.
Result<Remote> ParseSourceUrl(std::string_view url, const Arguments& arguments);

}  // namespace holdfast::cli
