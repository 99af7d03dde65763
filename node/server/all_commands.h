#pragma once

#include <vector>

#include "node/command/command.h"

namespace holdfast {

// The rows of every feature, for a CommandTable. Any thread.
std::vector<Command> AllCommands();

}  // namespace holdfast
