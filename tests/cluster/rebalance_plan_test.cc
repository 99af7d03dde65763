#include "cluster/rebalance_plan.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

namespace holdfast {
namespace {

using Owners = std::vector<size_t>;
using Weights = std::vector<uint64_t>;

constexpr size_t kSlots = 16384;
constexpr double kTolerance = 0.02;

// Some groups start empty, and some are drained. Group 0 never is.
Distribution Draw(std::mt19937& random, size_t slots, size_t most_groups) {
  const size_t groups = 1 + random() % most_groups;
  const size_t filled = 1 + random() % groups;
  Distribution drawn;
  for (size_t group = 0; group < groups; ++group) {
    drawn.drained.push_back(group > 0 && random() % 4 == 0);
  }
  for (size_t slot = 0; slot < slots; ++slot) drawn.owners.push_back(random() % filled);
  return drawn;
}

Distribution Ranges(size_t filled, size_t groups) {
  Distribution made{.drained = std::vector<bool>(groups)};
  for (size_t slot = 0; slot < kSlots; ++slot) made.owners.push_back(slot * filled / kSlots);
  return made;
}

size_t Moved(const Owners& before, const Owners& after) {
  return std::inner_product(before.begin(), before.end(), after.begin(), size_t{0}, std::plus(),
                            std::not_equal_to());
}

// The weights of the groups that stay. Empty if a drained group still has a slot.
Weights Totals(const Distribution& now, const Owners& owners, const Weights& weights) {
  Weights all(now.drained.size());
  for (size_t slot = 0; slot < owners.size(); ++slot) {
    if (now.drained[owners[slot]]) return {};
    all[owners[slot]] += weights[slot];
  }
  Weights kept;
  for (size_t group = 0; group < all.size(); ++group) {
    if (!now.drained[group]) kept.push_back(all[group]);
  }
  return kept;
}

bool CountsAreEven(const Distribution& now, const Owners& owners) {
  const Weights counts = Totals(now, owners, Weights(owners.size(), 1));
  return !counts.empty() && std::ranges::max(counts) - std::ranges::min(counts) <= 1;
}

size_t FewestMovesOfAnyEvenResult(const Distribution& now) {
  size_t fewest = SIZE_MAX;
  Owners trial(now.owners.size());
  for (size_t digit = 0; digit < trial.size();) {
    if (CountsAreEven(now, trial)) fewest = std::min(fewest, Moved(now.owners, trial));
    for (digit = 0; digit < trial.size() && ++trial[digit] == now.drained.size(); ++digit) {
      trial[digit] = 0;
    }
  }
  return fewest;
}

TEST(RebalancePlan, NoEvenResultTakesFewerMoves) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    const Distribution now = Draw(random, 1 + random() % 6, 4);
    const Owners planned = BalanceSlotCounts(now);
    ASSERT_TRUE(CountsAreEven(now, planned)) << seed;
    ASSERT_EQ(Moved(now.owners, planned), FewestMovesOfAnyEvenResult(now)) << seed;
  }
}

TEST(RebalancePlan, AnInterruptedPlanResumesWithNoExtraMoves) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    Distribution now = Draw(random, 500, 12);
    const Owners planned = BalanceSlotCounts(now);
    for (size_t slot = 0; slot < planned.size(); ++slot) {
      if (random() % 2 == 0) now.owners[slot] = planned[slot];
    }
    const Owners resumed = BalanceSlotCounts(now);
    ASSERT_TRUE(CountsAreEven(now, resumed)) << seed;
    ASSERT_LE(Moved(now.owners, resumed), Moved(now.owners, planned)) << seed;
    ASSERT_EQ(BalanceSlotCounts({resumed, now.drained}), resumed) << seed;
  }
}

TEST(RebalancePlan, ANewGroupGetsOneRangeFromEachOther) {
  Owners planned = BalanceSlotCounts(Ranges(3, 4));
  EXPECT_EQ(std::ranges::count(planned, 3), kSlots / 4);
  planned.erase(std::unique(planned.begin(), planned.end()), planned.end());
  EXPECT_EQ(planned, (Owners{0, 3, 1, 3, 2, 3}));
}

TEST(RebalancePlan, DrainingANewGroupPutsItsSlotsBack) {
  const Distribution before = Ranges(4, 5);
  const Owners grown = BalanceSlotCounts(before);
  EXPECT_EQ(BalanceSlotCounts({grown, {false, false, false, false, true}}), before.owners);
}

TEST(RebalancePlan, WeightsEndWithinTheToleranceOrOneSlotOfEachOther) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const Distribution now = Draw(random, 1 + random() % 400, 8);
    Weights weights;
    const unsigned skew = 1 + random() % 24;
    for (size_t slot = 0; slot < now.owners.size(); ++slot) {
      weights.push_back(random() % (uint64_t{4} << (random() % skew)));
    }
    const Owners planned = BalanceWeights(now, weights, kTolerance);
    const Weights totals = Totals(now, planned, weights);
    ASSERT_FALSE(totals.empty()) << seed;
    const uint64_t lightest = std::ranges::min(totals);
    const uint64_t spread = std::ranges::max(totals) - lightest;
    ASSERT_LE(spread, std::max(std::ranges::max(weights), lightest * 42 / 1000)) << seed;
    ASSERT_EQ(BalanceWeights({planned, now.drained}, weights, kTolerance), planned) << seed;
    for (size_t slot = 0; slot < planned.size(); ++slot) {
      if (weights[slot] > 0 || now.drained[now.owners[slot]]) continue;
      ASSERT_EQ(planned[slot], now.owners[slot]) << seed;
    }
  }
}

TEST(RebalancePlan, OneHeavySlotMovesInsteadOfManyLightOnes) {
  const Distribution now = Ranges(2, 2);
  Weights weights(kSlots, 1);
  weights[10] = weights[20] = 3000;
  const Owners planned = BalanceWeights(now, weights, kTolerance);
  EXPECT_EQ(Moved(now.owners, planned), 1);
  EXPECT_NE(planned[10], planned[20]);
}

TEST(RebalancePlan, EqualWeightsMoveOnlyUntilTheNewGroupIsWithinTheTolerance) {
  const Distribution now = Ranges(3, 4);
  const Owners planned = BalanceWeights(now, Weights(kSlots, 100), kTolerance);
  EXPECT_EQ(Moved(now.owners, planned), 4015);  // 98% of a quarter, rounded up.
}

TEST(RebalancePlan, ASlotHeavierThanAShareStaysAndTheRestEvenOut) {
  const Distribution now = Ranges(3, 3);
  Weights weights(kSlots, 1);
  weights[0] = 1'000'000;
  const Weights totals = Totals(now, BalanceWeights(now, weights, kTolerance), weights);
  EXPECT_EQ(totals, (Weights{1'000'000, 8192, 8191}));
}

}  // namespace
}  // namespace holdfast
