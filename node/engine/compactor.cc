#include "node/engine/compactor.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <thread>
#include <utility>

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
constexpr int64_t kStepNs = 100'000;
// How long keeping up may take for each portion, and at most. Near the bound it is the second pair.
constexpr int64_t kKeepUpNs = 500'000;
constexpr int64_t kMostKeepUpNs = 2'000'000;
constexpr int64_t kPressedKeepUpNs = 1'250'000;
constexpr int64_t kMostPressedKeepUpNs = 20'000'000;
constexpr std::chrono::microseconds kPollPeriod(250);

// Budgets are of processor time. By the wall clock, a busy machine would compact less for each byte
// that it evicts.
int64_t CpuNs(clockid_t clock = CLOCK_THREAD_CPUTIME_ID) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

Compactor::Compactor(Engine& engine) : engine_(engine), parts_(engine.shard_count()) {
  engine.set_compactor(*this);
  releaser_.Start("release", std::chrono::hours(1), [this] { ReleaseAndSurvey(); });
}

uint64_t Compactor::Allowance(ShardWorker& from) const {
  const uint64_t limit = from.settings()->maxmemory;
  const uint64_t share = engine_.memory().used() / 4;
  return std::max(kLeastAllowance, limit == 0 ? share : std::min(share, limit / 20));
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
  const bool pressed = limit != 0 && waste > limit / 10 + kBaseBytes && used >= limit / 10 * 9;
  if (pressed_.exchange(pressed) != pressed) releaser_.Notify();
}

Compactor::Phase Compactor::NextPhase() const {
  using enum Phase;
  switch (phase_) {
    case kFreeing:
      return kSurveying;
    case kMoving:
      return kChecking;
    default:
      return pages_ ? kMoving : kResting;
  }
}

void Compactor::Begin(ShardWorker& from, Phase phase) {
  using enum Phase;
  phase_ = phase;
  switch (phase) {
    case kFreeing:
    case kMoving:
      parts_left_ = engine_.shard_count();
      for (const int index : engine_.all_shards()) {
        parts_[index].due = true;
        engine_.shard(index).background().Wake(from);
      }
      return;
    case kSurveying:
    case kChecking:
      allowance_ = Allowance(from);
      parts_left_ = 1;
      survey_due_ = true;
      releaser_.Notify();
      return AwaitSurvey(from);
    case kResting:
      // What was deleted since the last survey is left to the next round.
      least_waste_ = WasteBeside(std::max(engine_.memory().used(), used_at_survey_));
      return;
  }
}

void Compactor::EndPart(ShardWorker& from) {
  if (--parts_left_ != 0) return;
  const std::lock_guard lock(mutex_);
  Begin(from, NextPhase());
}

// On the releaser's thread, since each of these can take long.
void Compactor::ReleaseAndSurvey() {
  if (prompt_ != pressed_) SetPromptRelease(prompt_ = !prompt_);
  if (!survey_due_) return;
  pages_.reset();
  ReleaseFreePages();
  const uint64_t used_before = std::exchange(used_at_survey_, engine_.memory().used());
  uint64_t surplus = SurplusBytes();
  for (const int shard : engine_.all_shards()) {
    surplus += engine_.shard(shard).keyspace().compaction().PoolSurplusBytes();
  }
  const uint64_t deleted = used_before - std::min(used_before, engine_.memory().used());
  const uint64_t gone = deleted + evicted_since_survey_.exchange(0);
  const bool checking = phase_ == Phase::kChecking;
  // The gaps that have opened since the last survey could not have been closed yet.
  stuck_ = checking ? surplus - std::min(surplus, gone) : std::min(stuck_, surplus);
  if (surplus >= (purging_ && !checking ? 1 : stuck_ + allowance_)) pages_.emplace();
  survey_due_ = false;
}

void Compactor::AwaitSurvey(ShardWorker& worker) {
  parts_[worker.index()].timer = worker.loop().After(
      1, [this, &worker] { survey_due_ ? AwaitSurvey(worker) : EndPart(worker); });
}

uint64_t Compactor::Move(Work& work, int shard, uint64_t steps, int64_t duration_ns) {
  Part& part = parts_[shard];
  Keyspace& keyspace = engine_.shard(shard).keyspace();
  if (phase_ == Phase::kMoving) {
    const int64_t deadline = CpuNs() + duration_ns;
    const Repacking pages(*pages_);
    for (;;) {
      if (!keyspace.compaction().VacateRest(pages)) {
        const std::span<const int> databases = keyspace.databases_in_use();
        if (part.database >= databases.size()) break;
        part.cursor = keyspace.compaction().Vacate(databases[part.database], part.cursor, pages);
        if (part.cursor == 0) ++part.database;
      }
      if (--steps == 0 || CpuNs() >= deadline) return steps;
    }
  }
  part.database = part.cursor = part.steps_owed = 0;
  part.due = false;
  EndPart(work.worker());
  return 0;
}

bool Compactor::Step(Work& work, int shard) {
  return parts_[shard].due && Move(work, shard, UINT64_MAX, kStepNs) != 0;
}

void Compactor::NoteEvicted(ShardWorker& from, uint64_t bytes) {
  evicted_since_survey_ += bytes;
  if ((evicted_since_look_ += bytes) >= Allowance(from) / 8) Look(from);
}

// Under load background work gets too few turns, so a pass is made to end within the eviction of
// half the allowance. What a big victim would call for is left to later evictions.
void Compactor::KeepUp(Work& work, uint64_t bytes) {
  // The other shards evict too.
  const uint64_t stretch = Allowance(work.worker()) / 2 * work.held().size() / parts_.size();
  const auto portions = static_cast<int64_t>(bytes / kPortionBytes);
  int64_t duration_ns = std::min(kKeepUpNs * portions, kMostKeepUpNs);
  if (pressed_) {
    duration_ns = std::min(kPressedKeepUpNs * portions, kMostPressedKeepUpNs);
    // Nothing moves during a survey, and writes at full speed would leave gaps faster than it ends.
    const int64_t deadline = CpuNs(CLOCK_PROCESS_CPUTIME_ID) + duration_ns;
    while (survey_due_ && CpuNs(CLOCK_PROCESS_CPUTIME_ID) < deadline) {
      std::this_thread::sleep_for(kPollPeriod);
    }
  }
  for (const int shard : work.held()) {
    Part& part = parts_[shard];
    if (!part.due) continue;
    part.steps_owed +=
        1 + engine_.shard(shard).keyspace().compaction().StepsToVacate() * bytes / stretch;
    part.steps_owed = Move(work, shard, part.steps_owed, duration_ns / work.held().size());
  }
}

}  // namespace holdfast
