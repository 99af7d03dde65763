#include "storage/keyspace/eviction.h"

#include <gtest/gtest.h>

#include <array>
#include <string>

#include "tests/storage/keyspace/shards.h"

namespace holdfast {
namespace {

using enum EvictionPolicy;

// Keys that expire from `first_expiry` on, a millisecond apart.
void Fill(Keyspace& keyspace, int db, int count, int64_t first_expiry) {
  for (int i = 0; i < count; ++i) {
    const std::string name = std::to_string(first_expiry) + ":" + std::to_string(i);
    keyspace.SetString(Key(db, name), nullptr, "value",
                       first_expiry == kNever ? kNever : first_expiry + i);
  }
}

size_t Keys(const Keyspace& keyspace, int db) { return keyspace.DatabaseIfAny(db)->table.size(); }

void SweepOneLap(EvictionSweep& sweep, EvictionPolicy policy, int one_in) {
  sweep.Recount(policy);
  const RankSurvey survey = sweep.Survey();
  const uint64_t cutoff = RankSurvey::Cutoff(std::array{&survey}, one_in);
  for (double laps = 0; laps < 1 && sweep.Recount(policy) != 0;) {
    laps += sweep.Step(cutoff, SIZE_MAX).laps;
  }
}

TEST(RankSurvey, TheCutoffWeighsEachSampleByTheKeysThatItStandsFor) {
  const RankSurvey few({{30, 1}, {10, 1}, {20, 1}});
  const RankSurvey many({{25, 48}, {40, 49}});
  const RankSurvey none;
  EXPECT_EQ(RankSurvey::Cutoff(std::array{&few}, 5), 10U);
  EXPECT_EQ(RankSurvey::Cutoff(std::array{&few, &none, &many}, 50), 20U);
  EXPECT_EQ(RankSurvey::Cutoff(std::array{&few, &none, &many}, 5), 25U);
  EXPECT_EQ(RankSurvey::Cutoff(std::array{&few, &none, &many}, 1), 40U);
}

TEST(EvictionSweep, TakesTheLowestRanksFromWhicheverDatabaseHasThem) {
  Shards shards(1);
  Keyspace& keyspace = *shards.all[0];
  Fill(keyspace, 0, 10'000, 1'000'000);
  Fill(keyspace, 1, 10'000, 1000);
  Fill(keyspace, 2, 10'000, kNever);
  EvictionSweep sweep(keyspace);
  EXPECT_EQ(sweep.Recount(kVolatileTtl), 20'000U);
  SweepOneLap(sweep, kVolatileTtl, 5);
  EXPECT_EQ(Keys(keyspace, 0), 10'000U);
  EXPECT_NEAR(Keys(keyspace, 1), 6000, 2800);
  EXPECT_EQ(Keys(keyspace, 2), 10'000U);
}

TEST(EvictionSweep, TakesOnlyAShareOfKeysThatRankEqually) {
  Shards shards(1);
  Keyspace& keyspace = *shards.all[0];
  Fill(keyspace, 0, 10'000, kNever);
  EvictionSweep sweep(keyspace);
  SweepOneLap(sweep, kAllKeysLru, 5);
  EXPECT_NEAR(Keys(keyspace, 0), 8000, 1500);
}

TEST(EvictionSweep, AStepEndsWithTheKeyThatFreesEnoughAndTheNextGoesOnFromThere) {
  Shards shards(1);
  Keyspace& keyspace = *shards.all[0];
  Fill(keyspace, 0, 1000, kNever);
  std::vector<Entry*> in_order;
  keyspace.DatabaseIfAny(0)->table.Scan(0, SIZE_MAX, in_order);
  const std::string next(in_order[10]->key());
  EvictionSweep sweep(keyspace);
  for (int step = 0; step < 10; ++step) {
    sweep.Recount(kAllKeysRandom);
    EXPECT_EQ(sweep.Step(UINT64_MAX, 1).seen, 1U);
  }
  in_order.clear();
  keyspace.DatabaseIfAny(0)->table.Scan(0, SIZE_MAX, in_order);
  EXPECT_EQ(in_order.size(), 990U);
  EXPECT_EQ(in_order[0]->key(), next);
}

TEST(Usage, WarmthDoesNotMoveWithTheClockEvenWhereThatWraps) {
  constexpr int64_t kWrapMs = int64_t{1} << 31;
  const auto at = [](int64_t now_ms) { return Usage(kAllKeysLru, 10, 1, now_ms); };
  const uint32_t used = at(kWrapMs - 1000).Fresh();
  const Usage later = at(kWrapMs + 1000);
  EXPECT_EQ(later.Warmth(used), at(kWrapMs - 500).Warmth(used));
  EXPECT_LT(later.Warmth(used), later.Warmth(later.Fresh()));
}

}  // namespace
}  // namespace holdfast
