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
  // A primary is not replaced for a long script, nor for being full.
  if (primary_.active()) return Readiness::kReady;
  const Readiness by_log = driver_.Inspect([&](const LogView& view, const consensus::Core& core) {
    const Applier::Progress progress = applier_.progress(view);
    if (!progress.current) return Readiness::kLoading;
    const uint64_t unapplied =
        core.log().Bytes(std::min(progress.applied, view.commit), view.commit);
    return unapplied > kFarBehindBytes ? Readiness::kBusy : Readiness::kReady;
  });
  return by_log == Readiness::kReady ? machine_.ProbeReadiness() : by_log;
}

}  // namespace holdfast
