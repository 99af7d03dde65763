#include "node/features/persistence/shutdown.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "node/command/availability.h"
#include "node/config/live_settings.h"
#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/features/persistence/saver.h"
#include "node/logging/log.h"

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

Shutdown::Shutdown(Engine& engine, const Availability& availability, Saver& saver)
    : engine_(engine), availability_(availability), saver_(saver) {
  engine.Observe(*this);
}

void Shutdown::Ask(Request request) {
  const std::lock_guard lock(mutex_);
  requests_.push_back(std::move(request));
  kill(getpid(), SIGTERM);
}

void Shutdown::Failed(const Status& why) {
  const std::lock_guard lock(mutex_);
  if (failure_.ok()) failure_ = why;
  kill(getpid(), SIGTERM);
}

Status Shutdown::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Shutdown::Await() {
  const sigset_t signals = StopSignals();
  for (int signal = 0; sigwait(&signals, &signal) == 0;) {
    std::unique_lock lock(mutex_);
    const std::vector<Request> requests = std::exchange(requests_, {});
    const bool failed = !failure_.ok();
    lock.unlock();

    if (!failed) LogNotice("Shutting down");
    engine_.admission().Pause(Admission::Pauser::kShutdown, true);
    FinishCommands();
    const Request request = requests.empty() ? Request() : requests.back();
    const Status saved = failed ? Ok() : SaveIfWanted(request);
    if (saved.ok() || request.force) break;

    LogWarning(fmt::format("Not shutting down, because the snapshot failed: {}", saved.message()));
    engine_.admission().Pause(Admission::Pauser::kShutdown, false);
    for (const Request& asked : requests) asked.refused();
  }
}

void Shutdown::FinishCommands() {
  const auto finished = std::make_shared<std::promise<void>>();
  const std::future<void> future = finished->get_future();
  engine_.scheduler().Submit(
      nullptr, Job::Kind::kScatter, engine_.all_shards(), [](Work&) {},
      [finished] { finished->set_value(); });
  while (future.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
    if (!availability_.busy()) continue;
    // Half a script must not be stored. What was acknowledged is in the log already.
    LogWarning("Exiting at once, without the writes of the script that is overdue");
    std::_Exit(EXIT_SUCCESS);
  }
}

Status Shutdown::SaveIfWanted(const Request& request) {
  const auto settings = engine_.settings().Get();
  const bool wanted = request.snapshot == Snapshot::kIfSettingsAsk
                          ? !settings->appendonly && !settings->save.empty()
                          : request.snapshot == Snapshot::kTake;
  if (!wanted || engine_.loading()) return Ok();
  const auto saved = std::make_shared<std::promise<Status>>();
  std::future<Status> future = saved->get_future();
  saver_.Save([saved](Status status) { saved->set_value(std::move(status)); });
  return future.get();
}

}  // namespace holdfast
