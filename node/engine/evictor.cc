#include "node/engine/evictor.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/work.h"

namespace holdfast {
namespace {

// How far a shard may sweep ahead of the last, and how much of a forced lead is held against it.
constexpr double kLeadLaps = 0.25;
constexpr double kMostLeadLaps = 2;
// A survey holds for a share of a lap, for so many keys, and for a while.
constexpr size_t kSurveysPerLap = 16;
constexpr size_t kSurveyEveryKeys = 4096;
constexpr int64_t kSweepingSurveyMs = 100;
constexpr int64_t kRestingSurveyMs = 1000;
// Taking more of the keys that it meets would leave a table far emptier behind a sweep than ahead.
constexpr int kLeastSamples = 4;

}  // namespace

Evictor::Evictor(Engine& engine) : engine_(engine) {
  for (int shard = 0; shard < engine.shard_count(); ++shard) {
    parts_.push_back(std::make_unique<Part>(engine.shard(shard).keyspace()));
  }
}

double Evictor::LeastLaps() const {
  double least = kNoKeys;
  for (const auto& part : parts_) least = std::min(least, part->laps.get());
  return least;
}

bool Evictor::IsInStep(const Part& part, double least_laps) {
  const double laps = part.laps;
  return laps != kNoKeys && laps <= least_laps + kLeadLaps;
}

void Evictor::Publish(Part& part, RankSurvey survey, EvictionPolicy policy) {
  part.cutoff.reset();
  const std::lock_guard lock(mutex_);
  std::swap(part.survey, survey);
  part.surveyed_for = policy;
}

bool Evictor::Review(Work& work, Part& part, int64_t max_age_ms) {
  const EvictionPolicy policy = work.settings().maxmemory_policy;
  const size_t eligible = part.sweep.Recount(policy);
  if (eligible == 0) {
    if (part.laps != kNoKeys) Publish(part, {}, EvictionPolicy::kNoEviction);
    part.laps = kNoKeys;
    return false;
  }
  if (part.laps == kNoKeys) {
    const double least = LeastLaps();
    part.laps = least == kNoKeys ? 0 : least;
  }
  if (part.keys_until_survey == 0 || part.surveyed_for != policy ||
      std::abs(work.now_ms() - part.surveyed_ms) >= max_age_ms) {
    Publish(part, part.sweep.Survey(), policy);
    part.surveyed_ms = work.now_ms();
    // A cutoff takes time in the number of shards.
    const size_t most = std::max(kSurveyEveryKeys, kSurveyEveryKeys / 4 * parts_.size());
    part.keys_until_survey = std::min(1 + eligible / kSurveysPerLap, most);
  }
  return true;
}

void Evictor::Review(Work& work) {
  for (const int shard : work.held()) Review(work, *parts_[shard], kRestingSurveyMs);
}

uint64_t Evictor::CutoffAmong(const ShardSet& shards, const Work& work) {
  const Settings& settings = work.settings();
  std::vector<const RankSurvey*> surveys;
  surveys.reserve(shards.size());
  const std::lock_guard lock(mutex_);
  for (const int shard : shards) {
    const Part& part = *parts_[shard];
    if (part.surveyed_for == settings.maxmemory_policy) surveys.push_back(&part.survey);
  }
  return RankSurvey::Cutoff(surveys, std::max<int>(settings.maxmemory_samples, kLeastSamples));
}

std::optional<uint64_t> Evictor::Step(Work& work, uint64_t bytes, Urgency urgency) {
  Part* part = parts_[*work.held().begin()].get();
  for (const int shard : work.held()) {
    if (parts_[shard]->laps < part->laps) part = parts_[shard].get();
  }
  const double least = LeastLaps();
  if (!IsInStep(*part, urgency == Urgency::kAhead ? least : part->laps.get())) return std::nullopt;
  if (!Review(work, *part, kSweepingSurveyMs)) return 0;

  const bool alone = urgency == Urgency::kNow && work.held().size() != engine_.shard_count();
  if (!alone && !part->cutoff) part->cutoff = CutoffAmong(engine_.all_shards(), work);
  const EvictionSweep::Progress progress =
      part->sweep.Step(alone ? CutoffAmong(work.held(), work) : *part->cutoff, bytes);
  part->keys_until_survey -= std::min(part->keys_until_survey, progress.seen);
  part->laps = std::min(part->laps + progress.laps, least + kMostLeadLaps);
  return progress.freed;
}

void Evictor::WakeShards(ShardWorker& from) {
  const double least = LeastLaps();
  for (const int shard : engine_.all_shards()) {
    if (IsInStep(*parts_[shard], least)) engine_.shard(shard).background().Wake(from);
  }
}

}  // namespace holdfast
