#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

#include "base/allocator.h"
#include "node/command/command_table.h"
#include "node/command/min_replicas.h"
#include "node/config/command_line.h"
#include "node/config/error_list.h"
#include "node/config/settings.h"
#include "node/config/version.h"
#include "node/features/acl/user_file.h"
#include "node/features/catalog/reference.h"
#include "node/features/persistence/shutdown.h"
#include "node/logging/log.h"
#include "node/server/all_commands.h"
#include "node/server/server.h"

namespace holdfast {
namespace {

// What the reader of settings cannot judge by itself.
Status CheckBeforeStart(const Settings& settings) {
  ErrorList errors;
  CommandTable table(AllCommands());
  for (const RenamedCommand& line : settings.renamed_commands) {
    errors.Add(table.Rename(line.from, line.to), line.origin);
  }
  errors.Add(ReadUsers(settings, table).status());
  errors.Add(CheckMinReplicasOfNewNode(settings));
  return errors.status();
}

Status Main(const std::vector<std::string>& arguments) {
  if (arguments.size() == 1 && arguments[0] == "--commands-doc") {
    fmt::print("{}", CommandReference(CommandTable(AllCommands())));
    return Ok();
  }
  const Result<CommandLine> parsed =
      ParseAndCheckCommandLine(arguments, DetectResources(), CheckBeforeStart);
  if (!parsed.ok()) {
    return Error(absl::StrReplaceAll(std::string(parsed.status().message()),
                                     {{"\n", "\nholdfast-server: "}}));
  }
  const CommandLine& line = *parsed;
  if (!line.output.empty()) {
    fmt::print("{}", line.output);
    return Ok();
  }
  const Settings& settings = line.settings;
  ConfigureAllocator();
  Shutdown::HoldSignals();
  TRY(OpenLog(settings));
  LogNotice(fmt::format("Holdfast {} starts with {} shard thread{} and its data in {}", Version(),
                        settings.threads, settings.threads == 1 ? "" : "s", settings.dir));
  if (!line.ignored.empty()) {
    LogWarning("These settings of Redis's do not apply: " + absl::StrJoin(line.ignored, ", "));
  }
  Status outcome = RunServer(settings);
  if (outcome.ok()) {
    LogNotice("Stopped");
  } else if (!settings.logfile.empty()) {
    LogWarning(outcome.message());
  }
  return outcome;
}

}  // namespace
}  // namespace holdfast

int main(int argc, char** argv) {
  const holdfast::Status outcome = holdfast::Main({argv + 1, argv + argc});
  if (!outcome.ok()) fmt::print(stderr, "holdfast-server: {}\n", outcome.message());
  return outcome.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
