#include "node/features/persistence/persistence.h"

#include "node/command/command_table.h"
#include "node/command/dispatcher.h"

namespace holdfast {

std::span<const Command> PersistenceCommands();

Persistence::Persistence(Dispatcher& dispatcher, GroupHandle& group)
    : saver_(dispatcher.engine(), group),
      shutdown_(dispatcher.engine(), dispatcher.availability(), saver_) {
  dispatcher.commands().Bind(PersistenceCommands(), *this);
}

}  // namespace holdfast
