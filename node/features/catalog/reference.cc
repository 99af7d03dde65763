#include "node/features/catalog/reference.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <map>

#include "node/command/categories.h"
#include "node/command/command_table.h"

namespace holdfast {
namespace {

constexpr std::string_view kIntroduction = R"(# Commands

<!-- Made by `build/holdfast-server --commands-doc > docs/commands.md`. -->

Commands take the options of Redis 8.8 and give its replies and errors, except where the last column
says otherwise. [Differences from Redis](differences.md) has those that concern more than one command.

A command that is not listed returns an error. Loadable modules, and Redis 8's arrays, vector sets,
JSON and search, are out of scope.
)";

std::string Cell(std::string_view text) {
  return absl::StrReplaceAll(std::string(text), {{"|", "\\|"}});
}

}  // namespace

std::string CommandReference(const CommandTable& table) {
  std::map<Family, std::string> rows;
  for (const Command& command : table.all()) {
    if (command.run == nullptr || command.run == ListSubcommands) continue;
    rows[command.family] += fmt::format("| `{}{}{}` | {} | {} |\n", DisplayName(command.name),
                                        command.syntax.empty() ? "" : " ", Cell(command.syntax),
                                        Cell(command.summary), Cell(command.differs));
  }
  std::string text(kIntroduction);
  for (const auto& [family, lines] : rows) {
    text +=
        fmt::format("\n## {}\n\n| Command | What it does | Unlike in Redis |\n|---|---|---|\n{}",
                    NamesOf(family).title, lines);
  }
  return text;
}

}  // namespace holdfast
