#include "tools/cli/transfer/scratch_node.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "node/features/persistence/shutdown.h"
#include "node/logging/log.h"
#include "node/server/server.h"
#include "tools/cli/survey.h"

namespace holdfast::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

Status Failed(std::string_view action) {
  return Error(fmt::format("cannot {}: {}", action, std::generic_category().message(errno)));
}

Result<Settings> SettingsLike(const TargetFacts& target, const std::string& dir) {
  const Resources resources = DetectResources();
  const uint64_t memory =
      std::min(resources.memory_bytes / 4, target.max_memory == 0 ? UINT64_MAX : target.max_memory);
  const std::map<std::string, std::string> values{
      {"dir", dir},
      {"port", "0"},
      {"http-port", "0"},
      {"unixsocket", dir + "/socket"},
      {"logfile", "/dev/null"},
      {"threads", "1"},
      {"appendonly", "no"},
      {"save", ""},
      {"maxmemory", std::to_string(memory)},
      {"maxmemory-policy", "allkeys-random"},
      {"databases", std::to_string(target.databases)},
      {"proto-max-bulk-len", std::to_string(target.max_element)},
      {"lua-memory-limit", std::to_string(target.max_lua_memory)}};
  std::vector<std::string> flags;
  for (const auto& [name, value] : values) flags.insert(flags.end(), {"--" + name, value});
  TRY(CommandLine line, ParseCommandLine(flags, resources));
  return std::move(line.settings);
}

// It tidies up if its parent is killed or interrupted.
[[noreturn]] void Serve(const Settings& settings, const fs::path& folder) {
  Shutdown::HoldSignals();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  Status outcome = OpenLog(settings);
  if (outcome.ok()) outcome = RunServer(settings);
  if (!outcome.ok()) fmt::print(stderr, "holdfast: {}\n", outcome.message());
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  _exit(0);
}

}  // namespace

Result<std::unique_ptr<ScratchNode>> ScratchNode::Start(const TargetFacts& like) {
  std::unique_ptr<ScratchNode> node(new ScratchNode);
  std::error_code error;
  std::string folder = fs::temp_directory_path(error) / "holdfast-XXXXXX";
  if (error) return Error("there is no folder for temporary files: " + error.message());
  if (mkdtemp(folder.data()) == nullptr) return Failed("create " + folder);
  node->folder_ = folder;
  node->descriptor_ = open(folder.c_str(), O_RDONLY | O_DIRECTORY);
  if (node->descriptor_ < 0) return Failed("open " + folder);
  // A socket's path must be short.
  TRY(const Settings settings,
      SettingsLike(like, fmt::format("/proc/self/fd/{}", node->descriptor_)));
  const pid_t process = fork();
  if (process < 0) return Failed("start another process");
  if (process == 0) Serve(settings, folder);
  node->process_ = process;
  TRY(node->AwaitPrimary({.address = {settings.unixsocket, 0}}));
  return node;
}

Status ScratchNode::AwaitPrimary(const Remote& node) {
  const auto deadline = std::chrono::steady_clock::now() + kImportPatience;
  while (std::chrono::steady_clock::now() < deadline) {
    if (const Result<NodeReport> report = AskStatus(node); report.ok() && report->IsPrimary()) {
      ownership_.owners = {{report->group_id, {node}, SlotSet({0, kSlotCount - 1})}};
      return Ok();
    }
    if (waitpid(process_, nullptr, WNOHANG) != 0) {
      process_ = 0;
      break;
    }
    std::this_thread::sleep_for(5ms);
  }
  return Error("a node to try them on did not start");
}

ScratchNode::~ScratchNode() {
  if (process_ != 0) {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }
  if (descriptor_ >= 0) close(descriptor_);
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

}  // namespace holdfast::cli
