// The server's log. Any thread.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "node/config/settings.h"

namespace holdfast {

Status OpenLog(const Settings& settings);
void SetLogLevel(LogLevel level);

void LogVerbose(std::string_view line);
void LogNotice(std::string_view line);
void LogWarning(std::string_view line);

// With quotes, backslashes and every byte that is not printable ASCII escaped.
std::string Escaped(std::string_view bytes);
// The same in double quotes, as redis-cli shows a string.
std::string Quoted(std::string_view bytes);

}  // namespace holdfast
