#include <gtest/gtest.h>

#include <iostream>

#include "tests/cluster/move/move_history.h"
#include "tests/seeds.h"

namespace holdfast::moves {
namespace {

TEST(MoveSimulation, KeepsOneOwnerAndEveryWriteAndEndsEveryMove) {
  const auto [first, seeds] = SeedsFromEnvironment(300);
  MoveHistory total;
  for (uint64_t seed = first; seed < first + seeds; ++seed) {
    const MoveHistory history = RunMoveHistory(seed);
    ASSERT_EQ(history.violation, "") << "seed " << seed;
    total.writes += history.writes;
    for (const auto& [phase, count] : history.ends) total.ends[phase] += count;
    for (const auto& [phase, n] : history.source_failovers) total.source_failovers[phase] += n;
    for (const auto& [phase, n] : history.target_failovers) total.target_failovers[phase] += n;
  }
  std::cout << seeds << " histories, " << total.writes << " acknowledged writes\n";
  // Histories in which little happens would prove little.
  for (const Phase end : {Phase::kCleaning, Phase::kAborted, Phase::kRefused, Phase::kCancelled}) {
    std::cout << "ended in " << NameOf(end) << ": " << total.ends[end] << "\n";
    EXPECT_GE(total.ends[end], seeds / 100);
  }
  for (int number = 0; number <= static_cast<int>(Phase::kCleaning); ++number) {
    const auto phase = static_cast<Phase>(number);
    std::cout << "failovers in " << NameOf(phase) << ": " << total.source_failovers[phase]
              << " of the source, " << total.target_failovers[phase] << " of the target\n";
    EXPECT_GE(std::min(total.source_failovers[phase], total.target_failovers[phase]), seeds / 100);
  }
}

TEST(MoveSimulation, ReplaysFromItsSeed) {
  EXPECT_TRUE(RunMoveHistory(7) == RunMoveHistory(7));
  EXPECT_FALSE(RunMoveHistory(7) == RunMoveHistory(8));
}

bool Caught(PlantedBug bug, std::string_view violation) {
  for (uint64_t seed = 0; seed < 400; ++seed) {
    if (RunMoveHistory(seed, bug).violation.starts_with(violation)) return true;
  }
  return false;
}

TEST(MoveSimulation, CatchesAGiveUpThatIsToldBeforeItCommits) {
  EXPECT_TRUE(Caught(PlantedBug::kSpeakBeforeCommit, "a slot has two owners"));
}

TEST(MoveSimulation, CatchesAWriteToAFrozenSlot) {
  EXPECT_TRUE(Caught(PlantedBug::kWriteWhileFrozen, "an owner's data is not"));
}

TEST(MoveSimulation, CatchesAnAbortAfterTheGiveUp) {
  EXPECT_TRUE(Caught(PlantedBug::kAbortAfterGiveUp, "a slot has two owners"));
}

TEST(MoveSimulation, CatchesATargetThatForgetsItsSeal) {
  EXPECT_TRUE(Caught(PlantedBug::kForgetSeal, "a slot has no owner"));
}

TEST(MoveSimulation, CatchesAChunkOfAnEarlierMove) {
  EXPECT_TRUE(Caught(PlantedBug::kMixUpMoves, "an owner's data is not"));
}

TEST(MoveSimulation, CatchesASealAfterAFlush) {
  EXPECT_TRUE(Caught(PlantedBug::kIgnoreFlush, "an owner's data is not"));
}

TEST(MoveSimulation, CatchesKeysThatAreNeverDeleted) {
  EXPECT_TRUE(Caught(PlantedBug::kSkipPurge, "keys were left behind"));
}

TEST(MoveSimulation, CatchesAnImportThatNeverEnds) {
  EXPECT_TRUE(Caught(PlantedBug::kNeverInquire, "a move never ends"));
}

}  // namespace
}  // namespace holdfast::moves
