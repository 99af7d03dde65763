// Commands on a client's own connection, and on those of others. Their state is in each Client.
#pragma once

namespace holdfast {

class Acl;
class CommandTable;

// Before any worker runs.
void BindConnectionCommands(CommandTable& commands, Acl& acl);

}  // namespace holdfast
