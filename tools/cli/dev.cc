#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "storage/text/number.h"
#include "tools/cli/subcommand.h"
#include "tools/cli/survey.h"

namespace holdfast::cli {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr int kNodes = 3;
constexpr int kSentinelOffset = 20000;
constexpr int kLastPort = 65535 - kSentinelOffset - (kNodes - 1);
// Long enough to watch the group do without the node.
constexpr std::chrono::seconds kRestartAfter = 5s;

struct LocalNode {
  HostPort address;
  std::string log;
  std::vector<std::string> command;
  pid_t pid = 0;  // 0 while it is down.
  uintmax_t log_start = 0;
  Clock::time_point start_at;
};

Status Start(LocalNode& node) {
  const int log = open(node.log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (log < 0) return Error(fmt::format("cannot write to {}", node.log));
  node.log_start = std::filesystem::file_size(node.log);
  std::vector<char*> words;
  for (std::string& word : node.command) words.push_back(word.data());
  words.push_back(nullptr);
  const pid_t pid = fork();
  if (pid == 0) {
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    // Ctrl-C reaches only the parent, and the node does not outlive it.
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    execv(words[0], words.data());
    std::perror(words[0]);
    _exit(1);
  }
  close(log);
  if (pid < 0) return Error("cannot start another process");
  node.pid = pid;
  return Ok();
}

// Starts a node when it is due. A node that gave up by itself is an error.
Status Supervise(LocalNode& node) {
  if (node.pid == 0) return Clock::now() >= node.start_at ? Start(node) : Ok();
  int outcome = 0;
  if (waitpid(node.pid, &outcome, WNOHANG) <= 0) return Ok();
  node.pid = 0;
  const std::string address = FormatHostPort(node.address);
  if (WIFEXITED(outcome) && WEXITSTATUS(outcome) != 0) {
    std::ifstream log(node.log);
    log.seekg(static_cast<std::streamoff>(node.log_start));
    std::ostringstream output;
    output << log.rdbuf();
    return Error(fmt::format("the node at {} failed:\n{}", address, output.str()));
  }
  fmt::print("{} has stopped, and starts again in {} s.\n", address, kRestartAfter.count());
  node.start_at = Clock::now() + kRestartAfter;
  return Ok();
}

// Another server may have had the port first, in which case this node is about to fail.
bool OwnsPort(const LocalNode& node) {
  const Result<Value> info = Remote{.address = node.address}.Call({"INFO", "server"}, 3s);
  return info.ok() &&
         info->text.find(fmt::format("\nprocess_id:{}\r", node.pid)) != std::string::npos;
}

class LocalGroup {
 public:
  LocalGroup(uint16_t first_port, const std::filesystem::path& dir) {
    const std::filesystem::path server =
        std::filesystem::read_symlink("/proc/self/exe").replace_filename("holdfast-server");
    std::string peers;
    for (int i = 0; i < kNodes; ++i) {
      nodes_.push_back({.address = {"127.0.0.1", static_cast<uint16_t>(first_port + i)}});
      peers += (i == 0 ? "" : ",") + FormatHostPort(nodes_.back().address);
    }
    for (LocalNode& node : nodes_) {
      const std::string port = std::to_string(node.address.port);
      std::filesystem::create_directories(dir / port);
      node.log = dir / (port + ".log");
      node.command = {server,  "--bind",   node.address.host, "--port", port,
                      "--dir", dir / port, "--peers",         peers};
    }
  }
  LocalGroup(const LocalGroup&) = delete;
  LocalGroup& operator=(const LocalGroup&) = delete;

  ~LocalGroup() {
    for (const LocalNode& node : nodes_) {
      if (node.pid != 0) kill(node.pid, SIGTERM);
    }
    for (const LocalNode& node : nodes_) {
      if (node.pid != 0) waitpid(node.pid, nullptr, 0);
    }
  }

  // Restarts nodes, and reports a new primary.
  Status Poll() {
    for (LocalNode& node : nodes_) TRY(Supervise(node));
    for (const LocalNode& node : nodes_) {
      const Result<NodeReport> report = AskStatus({.address = node.address});
      if (!report.ok() || !report->IsPrimary() || report->term <= term_) continue;
      if (!OwnsPort(node)) continue;
      if (term_ == 0) PrintWelcome(node);
      term_ = report->term;
      fmt::print("The primary is {} (pid {}), in term {}.\n", FormatHostPort(node.address),
                 node.pid, term_);
    }
    return Ok();
  }

 private:
  void PrintWelcome(const LocalNode& primary) const {
    for (const LocalNode& node : nodes_) {
      fmt::print("{}  Sentinel port {}  log {}\n", FormatHostPort(node.address),
                 node.address.port + kSentinelOffset, node.log);
    }
    fmt::print(
        "\nConnect:    redis-cli -p {0}\n"
        "            or give a client the Sentinel ports and the name mymaster\n"
        "Inspect:    holdfast status --port {0}\n"
        "Fail over:  kill -9 {1}\n"
        "Stop:       Ctrl-C\n\n",
        primary.address.port, primary.pid);
  }

  std::vector<LocalNode> nodes_;
  int64_t term_ = 0;
};

Status Run(const Arguments& arguments) {
  const std::optional<int64_t> port = ParseInteger(arguments.options.at("port"));
  if (!port || *port < 1 || *port > kLastPort) {
    return Error(fmt::format("--port must be between 1 and {}", kLastPort));
  }
  sigset_t stop;
  sigemptyset(&stop);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&stop, signal);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  LocalGroup group(static_cast<uint16_t>(*port), arguments.options.at("dir"));
  const timespec pause{.tv_nsec = std::chrono::nanoseconds(200ms).count()};
  do {
    TRY(group.Poll());
  } while (sigtimedwait(&stop, nullptr, &pause) < 0);
  return Ok();
}

}  // namespace

Subcommand DevSubcommand() {
  return {.name = "dev",
          .usage = "",
          .summary = "Run a group of three nodes on this machine, until Ctrl-C.",
          .options = {{"port", "6379", "the first node's port; the others take the next two"},
                      {"dir", "holdfast-dev", "where the nodes keep their data and logs"}},
          .run = Run};
}

}  // namespace holdfast::cli
