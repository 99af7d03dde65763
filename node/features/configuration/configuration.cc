#include "node/features/configuration/configuration.h"

#include "node/command/command_table.h"
#include "node/command/dispatcher.h"

namespace holdfast {

std::span<const Command> ConfigCommands();

Configuration::Configuration(Dispatcher& dispatcher, GroupHandle& node_group, const Acl& node_acl,
                             Sharing& node_sharing)
    : settings(dispatcher.engine().settings()),
      group(node_group),
      acl(node_acl),
      sharing(node_sharing) {
  dispatcher.commands().Bind(ConfigCommands(), *this);
}

}  // namespace holdfast
