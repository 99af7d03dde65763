#include "node/features/keys/keys.h"

#include "node/command/command_table.h"
#include "node/features/persistence/saver.h"

namespace holdfast {

std::span<const Command> DatabaseCommands();

void BindKeyCommands(CommandTable& commands, Saver& saver) {
  commands.Bind(DatabaseCommands(), saver);
}

}  // namespace holdfast
