#include "node/engine/compactor.h"

#include <algorithm>

#include "base/clock.h"
#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

namespace holdfast {
namespace {

constexpr uint64_t kLeastAllowance = uint64_t{4} << 20;
// What a process takes that wastes nothing.
constexpr uint64_t kBaseBytes = uint64_t{48} << 20;
constexpr int64_t kSweepSliceNs = 250'000;
constexpr int64_t kKeepUpNs = 2'000'000;

}  // namespace

Compactor::Compactor(Engine& engine) : engine_(engine), parts_(engine.shard_count()) {
  engine.set_compactor(*this);
  releaser_.Start("release", kTrimPeriod, [this] { Release(); });
}

uint64_t Compactor::Allowance(ShardWorker& from) const {
  const uint64_t limit = from.settings()->maxmemory;
  const uint64_t share = engine_.memory().used() / 4;
  return std::max(kLeastAllowance, limit == 0 ? share : std::min(share, limit / 20));
}

bool Compactor::Collecting() const {
  return parts_.size() > 1 && (phase_ == Phase::kFreeing || phase_ == Phase::kMoving);
}

// A big heap takes longer to go over.
int64_t Compactor::CollectingRestMs() const {
  constexpr uint64_t kBytesPerMs = uint64_t{512} << 20;
  return static_cast<int64_t>(1 + used_at_look_ / parts_.size() / kBytesPerMs);
}

uint64_t Compactor::WasteBeside(uint64_t used) const {
  const uint64_t resident = ResidentBytes();
  return resident - std::min(resident, used + engine_.memory().buffers());
}

void Compactor::Look(ShardWorker& from) {
  const uint64_t used = engine_.memory().used();
  if (evicted_since_look_.exchange(0) == 0 && used_at_look_ == used && !purge_wanted_) return;
  const uint64_t waste = WasteBeside(used);
  const std::lock_guard lock(mutex_);
  HeedLimit(from.settings()->maxmemory, waste);
  if (phase_ != Phase::kResting) return;
  used_at_look_ = used;
  least_waste_ = std::min(least_waste_, waste);
  purging_ = purge_wanted_.exchange(false);
  if (purging_ || waste >= least_waste_ + Allowance(from) / 2) Begin(from, Phase::kFreeing);
}

// Prompt release costs speed. And a flush must not release its pages one by one, which would stall.
void Compactor::HeedLimit(uint64_t limit, uint64_t waste) {
  const uint64_t used = engine_.memory().used();
  const bool pressed = limit != 0 && waste > limit / 10 + kBaseBytes;
  if (!pressed || used < limit / 10 * 9) {
    prompt_.reset();
  } else if (!prompt_) {
    prompt_.emplace();
  }
}

Compactor::Phase Compactor::NextPhase(ShardWorker& from) {
  using enum Phase;
  const uint64_t surplus = surplus_.exchange(0);
  const uint64_t allowance = Allowance(from);
  switch (phase_) {
    case kFreeing:
      used_at_survey_ = engine_.memory().used();
      return kSurveying;
    case kSurveying:
      if (surplus >= (purging_ ? 1 : stuck_ + allowance)) return kMoving;
      stuck_ = std::min(stuck_, surplus);
      return kReleasing;
    case kMoving:
      return kChecking;
    case kChecking:
      stuck_ = surplus;
      return kReleasing;
    case kReleasing:
      if (purging_) return kSweeping;
      return WasteBeside(engine_.memory().used()) >= least_waste_ + allowance ? kSweeping
                                                                              : kResting;
    default:
      return kResting;
  }
}

void Compactor::Begin(ShardWorker& from, Phase phase) {
  using enum Phase;
  phase_ = phase;
  parts_left_ = phase == kReleasing ? 1 : engine_.shard_count();
  switch (phase) {
    case kFreeing:
    case kMoving:
      if (Collecting()) OnEveryWorker(&Compactor::KeepCollecting);
      for (const int index : engine_.all_shards()) {
        parts_[index].due = true;
        engine_.shard(index).background().Wake(from);
      }
      return;
    case kSurveying:
    case kChecking:
      return OnEveryWorker(&Compactor::Survey);
    case kReleasing:
      release_due_ = true;
      releaser_.Notify();
      return AwaitRelease(from);
    case kSweeping:
      return OnEveryWorker(&Compactor::SweepWhenRipe);
    case kResting:
      pages_.Clear();
      // What was deleted during this round is left to the next.
      least_waste_ = WasteBeside(std::max(engine_.memory().used(), used_at_survey_));
      return;
  }
}

void Compactor::OnEveryWorker(void (Compactor::*action)(ShardWorker&)) {
  for (const int index : engine_.all_shards()) {
    ShardWorker& worker = engine_.worker(index);
    worker.loop().Post([this, action, &worker] { (this->*action)(worker); });
  }
}

void Compactor::EndPart(ShardWorker& from) {
  if (--parts_left_ != 0) return;
  const std::lock_guard lock(mutex_);
  Begin(from, NextPhase(from));
}

// A key may be in any worker's heap. What other threads free there would otherwise pile up, and
// stall that worker's next allocation.
void Compactor::KeepCollecting(ShardWorker& worker) {
  if (!Collecting()) return;
  CollectPages();
  Part& part = parts_[worker.index()];
  part.collected_ns = MonotonicNs();
  part.timer = worker.loop().After(CollectingRestMs(), [this, &worker] { KeepCollecting(worker); });
}

bool Compactor::TakeTurn(int shard) {
  constexpr int64_t kTurnsPerRestMs = 3;
  if (!Collecting()) return true;
  Part& part = parts_[shard];
  const auto collected = [&](const Part& each) { return each.collected_ns > part.turns_given_ns; };
  if (part.turns_left == 0) {
    if (!std::ranges::all_of(parts_, collected)) return false;
    part.turns_left = kTurnsPerRestMs * CollectingRestMs();
    part.turns_given_ns = MonotonicNs();
  }
  --part.turns_left;
  return true;
}

void Compactor::Survey(ShardWorker& worker) {
  for (const std::span<const char> page : SurplusPages()) {
    if (phase_ == Phase::kSurveying) pages_.Add(page.data(), page.size());
    if (pages_.Has(page.data())) surplus_ += page.size();
  }
  EndPart(worker);
}

// This thread keeps nothing allocated, so it has no blocks to go over.
void Compactor::Release() {
  const bool awaited = release_due_;
  ReleaseFreeSegments();
  if (awaited) release_due_ = false;
}

void Compactor::AwaitRelease(ShardWorker& worker) {
  parts_[worker.index()].timer = worker.loop().After(
      1, [this, &worker] { release_due_ ? AwaitRelease(worker) : EndPart(worker); });
}

void Compactor::SweepWhenRipe(ShardWorker& worker) {
  parts_[worker.index()].timer =
      worker.loop().After(PageSweep::kRipeMs, [this, &worker] { Sweep(worker); });
}

void Compactor::Sweep(ShardWorker& worker) {
  Part& part = parts_[worker.index()];
  if (!part.sweep) part.sweep.emplace();
  const int64_t deadline = MonotonicNs() + kSweepSliceNs;
  while (part.sweep && MonotonicNs() < deadline) {
    if (!part.sweep->Step()) part.sweep.reset();
  }
  if (!part.sweep) return EndPart(worker);
  part.timer = worker.loop().After(0, [this, &worker] { Sweep(worker); });
}

bool Compactor::Step(Work& work, int shard) {
  Part& part = parts_[shard];
  if (!part.due) return false;
  Keyspace& keyspace = engine_.shard(shard).keyspace();
  if (keyspace.compaction().VacateRest(pages_)) return true;
  if (const std::span<const int> databases = keyspace.databases_in_use();
      phase_ == Phase::kMoving && part.database < databases.size()) {
    part.cursor = keyspace.compaction().Vacate(databases[part.database], part.cursor, pages_);
    if (part.cursor == 0) ++part.database;
    return true;
  }
  part.database = part.cursor = part.steps_owed = 0;
  part.due = false;
  EndPart(work.worker());
  return false;
}

// Under load background work gets too few turns, so a pass is made to end within the eviction of
// half the allowance. What a big victim would call for is left to later evictions.
void Compactor::KeepUp(Work& work, uint64_t bytes) {
  const uint64_t stretch = Allowance(work.worker()) / 2;
  if ((evicted_since_look_ += bytes) >= stretch / 4) Look(work.worker());
  for (const int shard : work.held()) {
    Part& part = parts_[shard];
    if (!part.due) continue;
    part.steps_owed +=
        1 + engine_.shard(shard).keyspace().compaction().StepsToVacate() * bytes / stretch;
    const int64_t deadline = MonotonicNs() + kKeepUpNs / work.held().size();
    while (Step(work, shard) && --part.steps_owed != 0 && MonotonicNs() < deadline) {
    }
  }
}

}  // namespace holdfast
