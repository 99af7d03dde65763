#include "node/engine/readiness_probe.h"

#include "node/config/live_settings.h"
#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/engine/runtime.h"

namespace holdfast {
namespace {

constexpr int64_t kBusyAfterMs = 150;
// A replica of a full cache is about at its limit, and its tables differ from the primary's.
constexpr uint64_t kExcessDivisor = 10;
constexpr uint64_t kExcessBytes = 1 << 20;

}  // namespace

Readiness ReadinessProbe::Probe() {
  if (ShardsAreHeldUp()) return Readiness::kBusy;
  return LacksRoom() ? Readiness::kNoRoom : Readiness::kReady;
}

bool ReadinessProbe::ShardsAreHeldUp() {
  const int64_t now_ms = engine_.runtime().MonotonicMs();
  if (under_way_.exchange(true)) return now_ms - sent_at_ms_ >= kBusyAfterMs;
  sent_at_ms_ = now_ms;
  engine_.scheduler().Submit(
      nullptr, Job::Kind::kScatter, engine_.all_shards(), [](Work&) {},
      [this] { under_way_ = false; });
  return false;
}

bool ReadinessProbe::LacksRoom() const {
  const uint64_t limit = engine_.settings().Get()->maxmemory;
  const uint64_t used = engine_.memory().used();
  return limit != 0 && used > limit && used - limit > limit / kExcessDivisor + kExcessBytes;
}

}  // namespace holdfast
