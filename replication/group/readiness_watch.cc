#include "replication/group/readiness_watch.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace holdfast {
namespace {

// About what a node applies in the time of an election.
constexpr uint64_t kFarBehindBytes = 16 << 20;

}  // namespace

void ReadinessWatch::Review() {
  const std::lock_guard lock(mutex_);
  driver_.SetReadiness(Judge());
  const Readiness now = driver_.view().readiness;
  if (std::exchange(announced_, now) != now) mesh_.Announce();
}

Readiness ReadinessWatch::Judge() {
  const std::optional<Readiness> by_log = driver_.Inspect(
      [this](const LogView& view, const consensus::Core& core) { return JudgeByLog(view, core); });
  return by_log ? *by_log : machine_.ProbeReadiness();
}

std::optional<Readiness> ReadinessWatch::JudgeByLog(const LogView& view,
                                                    const consensus::Core& core) {
  const bool active = primary_.active();
  const Applier::Progress progress = applier_.progress(view);
  if (active || !progress.current) {
    lag_ = {};
    if (!active) return Readiness::kLoading;
    // A primary is not replaced for a long script, nor for being full. But a script can keep one
    // that was deposed from stepping down, and it must not be first in line meanwhile.
    return primary_.Deposed(view) ? Readiness::kBusy : Readiness::kReady;
  }
  // A winner is due to begin. If it hands over instead, it has not got there until it is free to
  // apply its successor's first entry, so the lead does not come back too soon.
  const consensus::Index due = view.serving && !view.alone ? view.commit + 1 : view.commit;
  const bool slow = lag_.Exceeds(progress.applied, due, BootTime(), view.timing.lag_limit());
  const uint64_t unapplied = core.log().Bytes(std::min(progress.applied, view.commit), view.commit);
  if (slow || unapplied > kFarBehindBytes) return Readiness::kBusy;
  return std::nullopt;
}

}  // namespace holdfast
