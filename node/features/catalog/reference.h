#pragma once

#include <string>

namespace holdfast {

// The text of docs/commands.md, from the command table.
std::string CommandReference();

}  // namespace holdfast
