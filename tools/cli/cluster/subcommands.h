// The subcommands of `holdfast cluster`.
#pragma once

#include <initializer_list>
#include <vector>

#include "tools/cli/subcommand.h"

namespace holdfast::cli {

constexpr Option kDryRun{"dry-run", nullptr, "show what would happen, and change nothing"};

// Those that name a node and log in to it, and then `more`.
std::vector<Option> ClusterOptions(std::initializer_list<Option> more = {});

Subcommand CreateSubcommand();
Subcommand AddGroupSubcommand();
Subcommand RemoveGroupSubcommand();
Subcommand TakeOverSubcommand();
Subcommand ClusterStatusSubcommand();
Subcommand CheckSubcommand();
Subcommand MoveSubcommand();
Subcommand RebalanceSubcommand();
Subcommand CancelSubcommand();

}  // namespace holdfast::cli
