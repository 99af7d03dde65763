#include "node/features/usage_hints/survey.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "node/features/usage_hints/hint_batch.h"
#include "node/features/usage_hints/shard_turns.h"

namespace holdfast {
namespace {

constexpr size_t kSamples = 32;
constexpr uint32_t kPeriodsPerMedian = 8;
constexpr uint32_t kLongestPeriodSteps = 128;  // 16 s.

// Of the keys that the policy may evict, or 0 if there are none.
uint32_t MedianColdness(Keyspace& keyspace, bool only_timed) {
  const auto eligible = [&](int db) -> size_t {
    const Table& table = keyspace.DatabaseIfAny(db)->table;
    return !IsEvictableDb(db) ? 0 : only_timed ? table.timed() : table.size();
  };
  size_t total = 0;
  for (const int db : keyspace.databases_in_use()) total += eligible(db);
  if (total == 0) return 0;
  std::vector<uint32_t> sampled;
  size_t passed = 0;
  for (const int db : keyspace.databases_in_use()) {
    const Table& table = keyspace.DatabaseIfAny(db)->table;
    for (passed += eligible(db); sampled.size() < kSamples * passed / total;) {
      const Entry* entry =
          only_timed ? table.SampleTimed(keyspace.random()) : table.Sample(keyspace.random());
      sampled.push_back(keyspace.turn().usage.Coldness(entry->usage()));
    }
  }
  std::ranges::nth_element(sampled, sampled.begin() + kSamples / 2);
  return sampled[kSamples / 2];
}

// A frequency seldom changes, so every change is reported. Recency is reported at a key's first use
// in each period. That is short beside the idle time of the keys that it competes with, so the
// error hardly changes its rank.
uint32_t ReportedBits(Keyspace& keyspace, EvictionPolicy policy) {
  if (!RanksByUse(policy)) return 0;
  if (keyspace.turn().usage.counts()) return UINT32_MAX;
  const uint32_t median = MedianColdness(keyspace, policy == EvictionPolicy::kVolatileLru);
  return ~(std::bit_floor(std::clamp(median / kPeriodsPerMedian, 1U, kLongestPeriodSteps)) - 1);
}

}  // namespace

KeyspaceSurvey SurveyKeyspaces(Engine& engine) {
  std::vector<KeyspaceSurvey> parts(engine.shard_count());
  VisitShards(engine, [&](const Work& work, Shard& shard) {
    Keyspace& keyspace = shard.keyspace();
    keyspace.set_reported_bits(ReportedBits(keyspace, work.settings().maxmemory_policy));
    KeyspaceSurvey& part = parts[shard.index()];
    part = {0, keyspace.changes(), keyspace.replacements(), keyspace.TakeAnyUnreported()};
    for (const int db : keyspace.databases_in_use()) {
      part.keys += keyspace.DatabaseIfAny(db)->table.size();
    }
  });
  KeyspaceSurvey whole;
  for (const KeyspaceSurvey& part : parts) {
    whole.keys += part.keys;
    whole.changes += part.changes;
    whole.replacements += part.replacements;
    whole.any_unreported |= part.any_unreported;
  }
  return whole;
}

}  // namespace holdfast
