// `holdfast lock`: runs a command while it holds a lock.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <future>
#include <random>
#include <thread>

#include "base/text/number.h"
#include "tools/cli/lock/leased_command.h"
#include "tools/cli/lock/primary_link.h"
#include "tools/cli/subcommand.h"

namespace holdfast::cli {
namespace {

using std::chrono::milliseconds;
using namespace std::chrono_literals;

constexpr int kNotAcquired = 75;
constexpr int kLost = 76;
constexpr int kCannotRun = 127;
constexpr milliseconds kLongest(INT32_MAX);

std::string RandomId() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}", device(), device());
}

std::string DefaultOwner() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}:{}:{}", host.data(), getpid(), RandomId());
}

Result<milliseconds> Duration(const Arguments& arguments, const char* name, milliseconds least) {
  const std::optional<int64_t> ms = ParseInteger(arguments.options.at(name));
  if (ms && *ms >= least.count() && *ms <= kLongest.count()) return milliseconds(*ms);
  return Error(fmt::format("--{} must be from {} to {} milliseconds", name, least.count(),
                           kLongest.count()));
}

bool IsNotHeld(const Status& status) { return status.Is(ErrorCode::kNotHeld); }

// One owner's hold of one lock, from this side.
struct Tenancy {
  // Until `give_up`, an Uptime(). Returns whether it has the lock, and a deadline.
  Result<bool> Acquire(milliseconds give_up);
  // One attempt. Returns whether it has moved the deadline.
  Result<bool> Renew();
  Status Release();

  PrimaryLink link;
  std::string name;
  std::string owner;
  milliseconds ttl;
  bool shared = false;
  int64_t token = 0;
  milliseconds deadline = {};  // The lease certainly lasts until then.
};

Result<bool> Tenancy::Acquire(milliseconds give_up) {
  // Finding the primary takes a few attempts, even if there is to be no wait for the lock.
  const milliseconds unreachable = std::max(give_up, Uptime() + ttl);
  for (std::string id = RandomId(); Uptime() < unreachable;) {
    const milliseconds wait = std::clamp(give_up - Uptime(), 0ms, kLongest);
    std::vector<std::string> request{"LOCK.ACQUIRE", name, owner, std::to_string(ttl.count())};
    request.insert(request.end(), {"WAIT", std::to_string(wait.count()), "REQUEST", id});
    if (shared) request.emplace_back("SHARED");
    const Result<std::optional<Value>> reply = link.Try(request, true);
    if (IsNotHeld(reply.status())) {
      id = RandomId();
      continue;
    }
    TRY(reply.status());
    if (!reply->has_value()) continue;
    token = (*reply)->integer;
    if (token == 0 && wait != kLongest) return false;
    if (token == 0) continue;
    // Nothing says when in the wait the lease began. After a failure, the same id is asked again.
    Result<bool> renewed = Renew();
    if (!IsNotHeld(renewed.status()) && (!renewed.ok() || *renewed)) return renewed;
  }
  return Error(fmt::format("no primary answered ({})", link.trouble()));
}

Result<bool> Tenancy::Renew() {
  const milliseconds sent = Uptime();
  TRY(const std::optional<Value> reply,
      link.Try({"LOCK.RENEW", name, owner, std::to_string(ttl.count())}));
  // The margin is for the server's clock running faster, and for the time that a kill takes.
  if (reply) deadline = sent + ttl - ttl / 20;
  return reply.has_value();
}

Status Tenancy::Release() {
  const std::vector<std::string> request{"LOCK.RELEASE", name, owner, "REQUEST", RandomId()};
  do {
    TRY(const std::optional<Value> reply, link.Try(request));
    if (reply) return Ok();
  } while (Uptime() < deadline);
  return Error(link.trouble());
}

// Returns why it can renew no longer, or Ok() once `ended` is ready.
Status KeepRenewing(Tenancy& tenancy, const LeasedCommand& command,
                    const std::future<void>& ended) {
  for (milliseconds rest = 0ms; ended.wait_for(rest) == std::future_status::timeout;) {
    const Result<bool> renewed = tenancy.Renew();
    if (!renewed.ok()) {
      command.Stop();
      return renewed.status();
    }
    if (*renewed) command.Postpone(tenancy.deadline);
    rest = *renewed ? std::min<milliseconds>(tenancy.ttl / 10, 1s) : 0ms;
  }
  return Ok();
}

int RunHolding(Tenancy& tenancy, std::vector<std::string> words) {
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread so far.
  setenv("HOLDFAST_LOCK_NAME", tenancy.name.c_str(), 1);
  setenv("HOLDFAST_LOCK_OWNER", tenancy.owner.c_str(), 1);
  setenv("HOLDFAST_LOCK_TOKEN", std::to_string(tenancy.token).c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)
  tenancy.link.Disconnect();  // The command must not inherit the socket.
  LeasedCommand command(std::min<milliseconds>(tenancy.ttl * 3 / 20, 2s));
  if (const Status started = command.Start(std::move(words), tenancy.deadline); !started.ok()) {
    fmt::print(stderr, "holdfast: {}\n", started.message());
    return kCannotRun;
  }
  std::promise<void> ended;
  std::future<Status> renewing = std::async(std::launch::async, KeepRenewing, std::ref(tenancy),
                                            std::cref(command), ended.get_future());
  const std::optional<int> status = command.Wait();
  ended.set_value();
  const Status renewed = renewing.get();
  if (status) return *status;
  fmt::print(stderr, "holdfast: the lock was lost, so the command was stopped ({})\n",
             renewed.ok() ? "its lease could not be renewed in time" : renewed.message());
  return kLost;
}

Result<int> ExitStatus(const Arguments& arguments) {
  TRY(const std::vector<Remote> listed, Remote::AllFromArguments(arguments));
  TRY(const milliseconds ttl, Duration(arguments, "ttl", 100ms));
  milliseconds give_up = milliseconds::max();
  if (!arguments.options.at("wait").empty()) {
    TRY(const milliseconds wait, Duration(arguments, "wait", 0ms));
    give_up = Uptime() + wait;
  }
  const std::string& owner = arguments.options.at("owner");
  const auto patience = std::chrono::duration_cast<std::chrono::seconds>(ttl / 7);
  TRY(const Remote node, Remote::BestOf(listed));
  Tenancy tenancy{.link = PrimaryLink(node, std::clamp(patience, 1s, 5s)),
                  .name = arguments.words.front(),
                  .owner = owner.empty() ? DefaultOwner() : owner,
                  .ttl = ttl,
                  .shared = arguments.options.contains("shared")};
  for (const Remote& other : listed) tenancy.link.Learn(other.address);
  TRY(const bool acquired, tenancy.Acquire(give_up));
  if (!acquired) {
    fmt::print(stderr, "holdfast: another owner has the lock\n");
    return kNotAcquired;
  }
  const int status = RunHolding(tenancy, {arguments.words.begin() + 1, arguments.words.end()});
  const Status released = tenancy.Release();
  if (released.ok() || status == kLost) return status;
  if (IsNotHeld(released)) {
    fmt::print(stderr, "holdfast: the lock was lost before it could be released\n");
    return kLost;
  }
  fmt::print(stderr, "holdfast: the lock is left to lapse ({})\n", released.message());
  return status;
}

Status Run(const Arguments& arguments) {
  TRY(const int status, ExitStatus(arguments));
  std::exit(status);  // NOLINT(concurrency-mt-unsafe): the other thread has ended.
}

}  // namespace

Subcommand LockSubcommand() {
  std::vector<Option> options = Remote::Options();
  options.insert(options.end(),
                 {{"ttl", "15000", "the lease in milliseconds, which must outlast a failover"},
                  {"wait", "", "give up after this many milliseconds; by default, never"},
                  {"shared", nullptr, "share the lock with others that ask so"},
                  {"owner", "", "re-enter the lock as this owner; by default, a new one"}});
  return {.name = "lock",
          .usage = "NAME -- COMMAND [ARGUMENT...]",
          .summary = "Run a command while holding a lock, and stop it if the lock is lost.",
          .min_words = 2,
          .max_words = SIZE_MAX,
          .options = std::move(options),
          .run = Run};
}

}  // namespace holdfast::cli
