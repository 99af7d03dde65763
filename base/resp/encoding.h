// Requests as a RESP client sends them. Any thread may call these.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace holdfast::resp {

// The elements follow.
void AppendArrayHeader(std::string& out, size_t size);
// Returns where in `out` the bytes start.
size_t AppendBulk(std::string& out, std::string_view bytes);

std::string EncodeRequest(std::span<const std::string_view> words);
std::string EncodeRequest(std::span<const std::string> words);

}  // namespace holdfast::resp
