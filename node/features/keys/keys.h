// Commands on keys of any type, and on whole databases. They keep no state of their own.
#pragma once

namespace holdfast {

class CommandTable;
class Saver;

// Before any worker runs. FLUSHALL may take a snapshot.
void BindKeyCommands(CommandTable& commands, Saver& saver);

}  // namespace holdfast
