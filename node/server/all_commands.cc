#include "node/server/all_commands.h"

#include <algorithm>
#include <iterator>

namespace holdfast {

// The build writes a line for each file NAME_commands.cc.
#define COMMAND_FILE(name) std::span<const Command> name();
#include "node/command_files.inc"
#undef COMMAND_FILE

std::vector<Command> AllCommands() {
  std::vector<Command> rows;
#define COMMAND_FILE(name) std::ranges::copy(name(), std::back_inserter(rows));
#include "node/command_files.inc"
#undef COMMAND_FILE
  return rows;
}

}  // namespace holdfast
