#include "node/features/replication/replication.h"

#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/config/group_options.h"
#include "node/config/live_settings.h"
#include "node/engine/engine.h"

namespace holdfast {

std::span<const Command> GroupCommands();
std::span<const Command> ReplicationCommands();

Replication::Replication(Dispatcher& dispatcher, GroupHandle& group, Acl& acl)
    : group_(group), acl_(acl) {
  dispatcher.commands().Bind(GroupCommands(), *this);
  dispatcher.commands().Bind(ReplicationCommands(), *this);
  dispatcher.engine().Observe(primary_changes_);
  dispatcher.engine().settings().AfterChange(
      [&group](const Settings& former, const Settings& changed) {
        UpdateGroup(*group, former, changed);
      });
}

}  // namespace holdfast
