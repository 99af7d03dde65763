#include "node/features/transfer/redis_files.h"

#include <fmt/core.h>

#include <filesystem>
#include <string>
#include <vector>

#include "node/config/settings.h"
#include "node/config/words.h"
#include "storage/durable/data_directory.h"

namespace holdfast {
namespace {

namespace fs = std::filesystem;

// What cannot be read may hold something.
bool HoldsSomething(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error) && !fs::is_empty(path, error);
}

}  // namespace

Status RefuseRedisDirectory(const Settings& settings) {
  const fs::path dir = settings.dir;
  if (HoldsSomething(dir / DataDirectory::kName)) return Ok();
  const auto named = [&](const char* setting) { return settings.inert.at(setting); };
  const std::vector<std::string> logs{named("appenddirname"), "appendonlydir",
                                      named("appendfilename"), "appendonly.aof"};
  const std::vector<std::string> snapshots{named("dbfilename"), "dump.rdb"};
  std::vector<std::string> commands;
  for (const std::vector<std::string>& names : {logs, snapshots}) {
    for (const std::string& name : names) {
      if (name.empty() || !HoldsSomething(dir / name)) continue;
      commands.push_back(fmt::format("  holdfast import {} --port {}",
                                     QuoteWord((dir / name).string()), MainPort(settings)));
      break;
    }
  }
  if (commands.empty()) return Ok();
  return Error(fmt::format(
      "{} holds Redis's data, and a server started there would be empty. Start it with another "
      "--dir, and then run:\n{}{}",
      settings.dir, commands.front(),
      commands.size() == 1 ? "" : "\nor, if Redis ran with `appendonly no`:\n" + commands.back()));
}

}  // namespace holdfast
