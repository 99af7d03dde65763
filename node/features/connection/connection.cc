#include "node/features/connection/connection.h"

#include "node/command/command_table.h"
#include "node/features/acl/acl.h"

namespace holdfast {

std::span<const Command> ClientCommands();
std::span<const Command> ConnectionCommands();

void BindConnectionCommands(CommandTable& commands, Acl& acl) {
  commands.Bind(ClientCommands(), acl);
  commands.Bind(ConnectionCommands(), acl);
}

}  // namespace holdfast
