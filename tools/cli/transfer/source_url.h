#pragma once

#include <string_view>

#include "tools/cli/remote.h"

namespace holdfast::cli {

// Reads redis://[[user]:password@]host[:port]. Without a password in it, HOLDFAST_SOURCE_AUTH gives
// one. An error never quotes the URL.
Result<Remote> ParseSourceUrl(std::string_view url);

}  // namespace holdfast::cli
