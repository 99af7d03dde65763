#pragma once

#include <string>

namespace holdfast {

class CommandTable;

// The text of docs/commands.md. Any thread.
std::string CommandReference(const CommandTable& table);

}  // namespace holdfast
