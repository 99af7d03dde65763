#include "node/command/errors.h"

#include <fmt/core.h>

#include "node/command/command_table.h"

namespace holdfast {

Status WrongArity(std::string_view command) {
  return Error(ErrorCode::kWrongArity,
               fmt::format("ERR wrong number of arguments for '{}' command", command));
}

Status SubcommandSyntaxError(std::string_view command, std::string_view as_typed) {
  return Error(
      fmt::format("ERR unknown subcommand or wrong number of arguments for '{}'. Try {} HELP.",
                  as_typed, DisplayName(command.substr(0, command.find('|')))));
}

}  // namespace holdfast
