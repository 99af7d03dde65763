#include "node/features/persistence/shutdown.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "node/features/cluster/cluster.h"
#include "node/config/settings.h"
#include "node/logging/log.h"
#include "node/engine/engine.h"
#include "node/features/persistence/saver.h"
#include "node/engine/machine.h"
#include "node/features/sharing/sharing.h"
#include "replication/group.h"

namespace holdfast {
namespace {

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

}  // namespace

void Shutdown::HoldSignals() {
  const sigset_t signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (const int ignored : {SIGPIPE, SIGHUP, SIGXFSZ}) std::signal(ignored, SIG_IGN);
}

void Shutdown::Ask(Request request) {
  const std::lock_guard lock(mutex_);
  requests_.push_back(std::move(request));
  kill(getpid(), SIGTERM);
}

void Shutdown::Fail(Status why) {
  const std::lock_guard lock(mutex_);
  if (failure_.ok()) failure_ = std::move(why);
  kill(getpid(), SIGTERM);
}

Status Shutdown::Await() {
  const sigset_t signals = StopSignals();
  for (int signal = 0; sigwait(&signals, &signal) == 0;) {
    std::unique_lock lock(mutex_);
    const std::vector<Request> requests = std::exchange(requests_, {});
    const bool failed = !failure_.ok();
    lock.unlock();

    if (!failed) LogNotice("Shutting down");
    node_.machine().PauseForShutdown(true);
    FinishCommands();
    const Request request = requests.empty() ? Request() : requests.back();
    const Status saved = failed ? Ok() : SaveIfWanted(request);
    if (saved.ok() || request.force) break;

    LogWarning(fmt::format("Not shutting down, because the snapshot failed: {}", saved.message()));
    node_.machine().PauseForShutdown(false);
    for (const Request& asked : requests) asked.refused();
  }
  node_.commits().Stop();
  node_.sharing().AskToStop();
  if (node_.cluster() != nullptr) node_.cluster()->Stop();
  node_.group().Stop();
  node_.sharing().Stop();
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Shutdown::FinishCommands() {
  const auto finished = std::make_shared<std::promise<void>>();
  const std::future<void> future = finished->get_future();
  node_.scheduler().Submit(
      nullptr, Job::Kind::kScatter, node_.all_shards(), [](Work&) {},
      [finished] { finished->set_value(); });
  while (future.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
    if (!node_.busy()) continue;
    // Half a script must not be stored. What was acknowledged is in the log already.
    LogWarning("Exiting at once, without the writes of the script that is overdue");
    std::_Exit(EXIT_SUCCESS);
  }
}

Status Shutdown::SaveIfWanted(const Request& request) {
  const auto settings = node_.settings();
  const bool wanted = request.snapshot == Snapshot::kIfSettingsAsk
                          ? !settings->appendonly && !settings->save.empty()
                          : request.snapshot == Snapshot::kTake;
  if (!wanted || node_.loading()) return Ok();
  const auto saved = std::make_shared<std::promise<Status>>();
  std::future<Status> future = saved->get_future();
  node_.saver().Save([saved](Status status) { saved->set_value(std::move(status)); });
  return future.get();
}

}  // namespace holdfast
