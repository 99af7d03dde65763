// The settings table, described for people. Any thread may call these functions.
#pragma once

#include <string>

namespace holdfast {

std::string SettingsHelp();

// The contents of docs/settings.md.
std::string SettingsMarkdown();

}  // namespace holdfast
