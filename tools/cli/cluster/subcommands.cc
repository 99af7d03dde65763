#include "tools/cli/cluster/subcommands.h"

#include "tools/cli/remote.h"

namespace holdfast::cli {

std::vector<Option> ClusterOptions(std::initializer_list<Option> more) {
  std::vector<Option> options = Remote::Options();
  options.front().help = "any node of the cluster";
  options.insert(options.end(), more);
  return options;
}

Subcommand ClusterSubcommand() {
  return {.name = "cluster",
          .usage = "",
          .summary = "Create, inspect and reshape a cluster of several groups.",
          .family = [] {
            return std::vector{
                CreateSubcommand(),    ClusterStatusSubcommand(), CheckSubcommand(),
                AddGroupSubcommand(),  RemoveGroupSubcommand(),   MoveSubcommand(),
                RebalanceSubcommand(), CancelSubcommand(),        TakeOverSubcommand()};
          }};
}

}  // namespace holdfast::cli
