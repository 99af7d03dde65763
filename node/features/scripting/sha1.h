#pragma once

#include <string>
#include <string_view>

namespace holdfast {

constexpr size_t kSha1HexSize = 40;

// In lower case. Any thread.
std::string Sha1Hex(std::string_view bytes);

}  // namespace holdfast
