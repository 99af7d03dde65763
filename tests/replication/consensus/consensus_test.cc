#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>

#include "tests/replication/consensus/random_history.h"
#include "tests/replication/consensus/world.h"
#include "tests/seeds.h"

namespace holdfast::consensus {
namespace {

using namespace std::chrono_literals;

TEST(ConsensusSimulation, StaysSafeUnderFaultsAndRecoversAfterThem) {
  const auto [first, seeds] = SeedsFromEnvironment(500);
  History total;
  for (uint64_t seed = first; seed < first + seeds; ++seed) {
    const History history = RunRandomHistory(seed);
    ASSERT_EQ(history.violation, "") << "seed " << seed;
    total.elections += history.elections;
    total.unready_leaders += history.unready_leaders;
    total.entries += history.entries;
    total.acknowledged_early += history.acknowledged_early;
    total.snapshots += history.snapshots;
    total.member_changes += history.member_changes;
    total.transfers += history.transfers;
    total.lost_tails += history.lost_tails;
  }
  std::cout << seeds << " histories: " << total.elections << " leaders, " << total.unready_leaders
            << " of them unready, " << total.entries << " entries, " << total.acknowledged_early
            << " acknowledged early, " << total.snapshots << " snapshots installed, "
            << total.member_changes << " member changes, " << total.transfers << " transfers, "
            << total.lost_tails << " lost tails\n";
  // Histories in which little happens would prove little.
  if (seeds >= 100) {
    EXPECT_GT(total.acknowledged_early, seeds);
    EXPECT_GT(std::min({total.elections, total.snapshots, total.member_changes, total.transfers}),
              seeds);
    EXPECT_GT(std::min(total.lost_tails, total.unready_leaders), seeds / 2);
  }
}

TEST(ConsensusSimulation, ReplaysFromItsSeed) {
  EXPECT_TRUE(RunRandomHistory(7) == RunRandomHistory(7));
  EXPECT_FALSE(RunRandomHistory(7) == RunRandomHistory(8));
}

// Few seeds show some bugs. `first` saves the search for one, which `--gtest_output=xml` names.
std::string FirstViolation(PlantedBug bug, uint64_t first = 0) {
  for (uint64_t seed = first; seed < first + 10'000; ++seed) {
    History history = RunRandomHistory(seed, bug);
    if (history.violation.empty()) continue;
    testing::Test::RecordProperty("seed", std::to_string(seed));
    return history.violation;
  }
  return "none";
}

TEST(ConsensusSimulation, CatchesACommitWithoutAMajority) {
  EXPECT_EQ(FirstViolation(PlantedBug::kCommitWithoutMajority),
            "an entry committed without a majority");
}

TEST(ConsensusSimulation, CatchesAnAcknowledgementOfWhatIsOnlyQueued) {
  EXPECT_EQ(FirstViolation(PlantedBug::kCountQueuedWrites), "a leader lacks an acknowledged entry");
}

TEST(ConsensusSimulation, CatchesAForgottenVote) {
  EXPECT_EQ(FirstViolation(PlantedBug::kForgetVote), "a node voted twice in one term");
}

TEST(ConsensusSimulation, CatchesAVoteThatSkipsTheLeaseWait) {
  EXPECT_EQ(FirstViolation(PlantedBug::kSkipLeaseWait), "a lease outlived the next election");
}

TEST(ConsensusSimulation, CatchesAPromiseForgottenInARestart) {
  EXPECT_EQ(FirstViolation(PlantedBug::kForgetPromise), "a lease outlived the next election");
}

TEST(ConsensusSimulation, CatchesDamageThatIsOverlooked) {
  EXPECT_EQ(FirstViolation(PlantedBug::kOverlookDamage), "a leader lacks a committed entry");
}

TEST(ConsensusSimulation, CatchesALeaseThatIsLongerThanWhatWasPromised) {
  EXPECT_EQ(FirstViolation(PlantedBug::kLeaseOfTheFirstRelease),
            "a lease outlived the next election");
}

TEST(ConsensusSimulation, CatchesALeaseThatARestartDoesNotCover) {
  EXPECT_EQ(FirstViolation(PlantedBug::kLeaseWithoutCap), "a lease outlived the next election");
}

TEST(ConsensusSimulation, CatchesAShortPromiseToAnOldLeader) {
  EXPECT_EQ(FirstViolation(PlantedBug::kOwnPromiseToOldLeader),
            "a lease outlived the next election");
}

TEST(ConsensusSimulation, CatchesAShortPromiseAfterARestart) {
  EXPECT_EQ(FirstViolation(PlantedBug::kOwnPromiseAtStart, 14420),
            "a lease outlived the next election");
}

TEST(ConsensusSimulation, CatchesAPromiseThatIsCutShort) {
  EXPECT_EQ(FirstViolation(PlantedBug::kPromiseCutShort, 4318),
            "a lease outlived the next election");
}

TEST(ConsensusSimulation, CatchesAnUnreadyLeaderThatBlocksAReadyNode) {
  EXPECT_EQ(FirstViolation(PlantedBug::kHideReadiness), "the group did not recover");
}

// Runs until a node other than `not_this` serves and has committed a write, and returns it.
NodeId AwaitWrite(World& world, NodeId not_this = kNobody) {
  const auto elected = [&] { return world.Primary() != kNobody && world.Primary() != not_this; };
  EXPECT_TRUE(world.RunUntil(elected, 5s)) << world.check().violation();
  const NodeId primary = world.Primary();
  const Index index = world.Propose(primary);
  EXPECT_TRUE(world.RunUntil([&] { return world.core(primary).commit_index() >= index; }, 1s));
  return primary;
}

Status Transfer(World& world, NodeId from, NodeId to) {
  Status status;
  world.Drive(from, [&](Core& core, Time now) { status = core.TransferLeadership(to, now); });
  return status;
}

// Returns the error's text, if there is one.
std::string SetMember(World& world, NodeId leader, const Member& member) {
  std::string error;
  world.Drive(leader, [&](Core& core, Time) { error = core.SetMember(member).status().message(); });
  return error;
}

// Three voters and a spare node, with a primary that has just committed a write.
class ConsensusStory : public testing::Test {
 protected:
  ConsensusStory() { world.Run(200ms); }
  void TearDown() override { EXPECT_EQ(world.check().violation(), ""); }

  World world{1, 3, 4};
  const NodeId primary = AwaitWrite(world);
  const NodeId second = primary % 3 + 1;
  const NodeId third = second % 3 + 1;
  const NodeId spare = 4;
  const Term term = world.core(primary).term();
};

TEST_F(ConsensusStory, FollowersLearnOfACommitWithoutWaitingForAHeartbeat) {
  const Index index = world.Propose(primary);
  world.Run(6ms);
  EXPECT_EQ(world.core(second).commit_index(), index);
  EXPECT_EQ(world.core(third).commit_index(), index);
}

TEST_F(ConsensusStory, AFollowerAnswersAnEmptyAppendUnlessItIsANotice) {
  world.Run(10ms);
  for (const bool notice : {false, true}) {
    world.Drive(second, [&](Core& core, Time now) {
      const Append append{.previous = core.log().last(), .notice = notice};
      core.Receive({primary, second, term, append}, now);
      EXPECT_EQ(core.TakeOutput().messages.size(), notice ? 0 : 1);
    });
  }
}

TEST_F(ConsensusStory, TwoFollowersCommitWhileThePrimaryIsStillSyncing) {
  world.node(primary).disk_stalled_until = world.now() + 1s;
  const Index index = world.Propose(primary);
  world.Run(10ms);
  EXPECT_EQ(world.core(primary).commit_index(), index);

  world.Crash(third);
  world.Propose(primary);
  world.Run(500ms);
  EXPECT_EQ(world.core(primary).commit_index(), index) << "its own copy does not count yet";
  world.Run(500ms);
  EXPECT_EQ(world.core(primary).commit_index(), index + 1);
}

TEST_F(ConsensusStory, StalledDisksHoldUpCommitsButNotTheLease) {
  for (const NodeId id : {second, third}) world.node(id).disk_stalled_until = world.now() + 3s;
  const Index index = world.Propose(primary);
  EXPECT_FALSE(world.RunUntil([&] { return !world.HoldsLease(primary); }, 2900ms));
  EXPECT_LT(world.core(primary).commit_index(), index);
}

TEST_F(ConsensusStory, WhatAMajorityHasWrittenOutlastsKillsOfAllNodes) {
  world.node(primary).core->SetCountsWritten(true);
  for (const NodeId id : {primary, second}) world.node(id).disk_stalled_until = world.now() + 100ms;
  world.Isolate(third);
  const Position written{world.Propose(primary), term};
  world.Run(10ms);
  EXPECT_EQ(world.core(primary).majority_written(), written.index);
  EXPECT_LT(world.core(primary).commit_index(), written.index);

  world.Heal();
  for (const NodeId id : {primary, second, third}) world.Kill(id);
  for (const NodeId id : {second, third}) world.Restart(id);
  EXPECT_TRUE(world.core(AwaitWrite(world)).log().Holds(written));
}

TEST_F(ConsensusStory, AMemberOfAnOldVersionCountsOnceItHasSynced) {
  world.node(primary).core->SetCountsWritten(true);
  world.node(second).old_version = true;
  for (const NodeId id : {primary, second}) world.node(id).disk_stalled_until = world.now() + 100ms;
  world.node(primary).disk_stalled_until += 100ms;
  world.Isolate(third);
  const Index index = world.Propose(primary);
  world.Run(90ms);
  EXPECT_LT(world.core(primary).majority_written(), index);
  world.Run(20ms);
  EXPECT_EQ(world.core(primary).majority_written(), index);
  EXPECT_LT(world.core(primary).commit_index(), index);
}

TEST_F(ConsensusStory, AnIsolatedPrimaryLosesItsLeaseAndThenItsUncommittedWrite) {
  world.Isolate(primary);
  const Position lost{world.Propose(primary), term};
  const NodeId next = AwaitWrite(world, primary);
  EXPECT_FALSE(world.HoldsLease(primary));
  world.Run(300ms);
  EXPECT_FALSE(world.core(primary).leading());

  world.Heal();
  world.Run(500ms);
  EXPECT_EQ(world.core(primary).leader(), next);
  EXPECT_FALSE(world.core(primary).log().Holds(lost));
}

TEST_F(ConsensusStory, AFollowerThatWasCutOffReturnsWithoutAnElection) {
  world.Isolate(third);
  world.Run(5s);
  world.Heal();
  world.Run(1s);
  EXPECT_EQ(world.core(third).leader(), primary);
  EXPECT_EQ(world.core(primary).term(), term);
}

TEST_F(ConsensusStory, APauseOfTheWholeMachineCausesNoElection) {
  for (const NodeId id : {primary, second, third}) world.node(id).paused_until = world.now() + 2s;
  world.Run(4s);
  EXPECT_TRUE(world.HoldsLease(primary));
  EXPECT_EQ(world.core(primary).term(), term);
}

TEST_F(ConsensusStory, AHandoverDoesNotWaitForTheLease) {
  const Duration start = world.now();
  ASSERT_TRUE(Transfer(world, primary, third).ok());
  EXPECT_EQ(AwaitWrite(world), third);
  EXPECT_LT(world.now() - start, 25ms);
}

TEST_F(ConsensusStory, APrimaryWhoseHeirDiesServesAgainOnlyInANewTerm) {
  world.Crash(third);
  ASSERT_TRUE(Transfer(world, primary, third).ok());
  EXPECT_FALSE(world.HoldsLease(primary));
  EXPECT_EQ(AwaitWrite(world), primary);
  EXPECT_EQ(world.core(primary).term(), term + 1);
  EXPECT_EQ(Transfer(world, primary, third).message(), "the target does not answer");
}

TEST_F(ConsensusStory, TheBestPriorityTakesOverEvenIfItsLogIsBehind) {
  world.node(second).core->SetPriority(0);
  world.node(third).core->SetPriority(10);
  world.Cut(primary, third);
  world.Propose(primary);
  world.Run(20ms);
  world.Crash(primary);
  EXPECT_EQ(AwaitWrite(world), third);
  EXPECT_EQ(world.core(third).term(), term + 2) << "the other one led only to pass its log on";
}

TEST_F(ConsensusStory, AReadyNodeWinsAtOnceOverOneOfBetterPriorityThatIsNot) {
  world.node(second).core->SetPriority(1);
  for (const Readiness readiness : {Readiness::kNoRoom, Readiness::kBusy, Readiness::kLoading}) {
    const NodeId lost = world.Primary();
    const Term before = world.core(lost).term();
    world.SetReadiness(second, readiness);
    world.Run(1s);
    world.Crash(lost);
    EXPECT_NE(AwaitWrite(world), second);
    EXPECT_EQ(world.core(second).term(), before + 1);
    world.Restart(lost);
  }
}

TEST_F(ConsensusStory, AnUnreadyNodeWithTheNewestLogPassesItOn) {
  world.Run(1s);
  world.SetReadiness(second, Readiness::kLoading);
  world.Cut(primary, third);
  const Position newest{world.Propose(primary), term};
  world.Run(20ms);
  world.Crash(primary);
  const Duration start = world.now();
  EXPECT_EQ(AwaitWrite(world), third);
  EXPECT_LT(world.now() - start, 600ms);
  EXPECT_TRUE(world.core(third).log().Holds(newest));
  EXPECT_EQ(world.core(third).term(), term + 2);
}

TEST_F(ConsensusStory, AfterARestartOfAllTheFirstToLoadServes) {
  for (const NodeId id : {primary, second, third}) {
    world.Crash(id);
    world.SetReadiness(id, Readiness::kLoading);
    world.Restart(id);
  }
  world.Run(2s);
  const NodeId elected = world.core(primary).leader();
  ASSERT_NE(elected, kNobody);
  const NodeId loaded = elected % 3 + 1;
  const Duration start = world.now();
  world.SetReadiness(loaded, Readiness::kReady);
  EXPECT_EQ(AwaitWrite(world), loaded);
  EXPECT_LT(world.now() - start, 150ms);
}

TEST_F(ConsensusStory, APrimaryStaysThroughALongScriptAndHandsOverToNobodyWhoLoads) {
  world.SetReadiness(primary, Readiness::kBusy);
  world.SetReadiness(second, Readiness::kLoading);
  world.Run(2s);
  EXPECT_EQ(Transfer(world, primary, second).message(), "the target is loading its data");
  EXPECT_EQ(world.core(primary).Successor(), third);
  EXPECT_EQ(world.core(primary).term(), term);
}

TEST_F(ConsensusStory, FollowersWaitForAsLongAsTheirLeaderAsks) {
  world.SetTimeout(primary, 2s);
  world.Run(200ms);
  world.Isolate(primary);
  world.Run(1800ms);
  EXPECT_FALSE(world.HoldsLease(primary));
  world.Heal();
  world.Run(200ms);
  EXPECT_TRUE(world.HoldsLease(primary));
  EXPECT_EQ(world.core(primary).term(), term);
}

TEST_F(ConsensusStory, ANewMemberCatchesUpFromASnapshotBeforeItMayVote) {
  world.Compact(primary);
  const std::string not_yet = "a member can vote only once it has caught up";
  EXPECT_EQ(SetMember(world, primary, {.id = spare, .voter = true}), not_yet);
  EXPECT_EQ(SetMember(world, primary, {.id = spare}), "");
  EXPECT_EQ(SetMember(world, primary, {.id = third}), "another change of members is in progress");
  world.Run(200ms);
  EXPECT_EQ(world.snapshots_installed(), 1U);
  EXPECT_EQ(SetMember(world, primary, {.id = spare, .voter = true}), "");
  world.Run(200ms);
  ASSERT_TRUE(Transfer(world, primary, spare).ok());
  EXPECT_EQ(AwaitWrite(world), spare);
}

TEST_F(ConsensusStory, AChangeThatWouldLeaveNoLiveMajorityIsRefused) {
  world.Crash(third);
  world.Run(500ms);
  EXPECT_EQ(SetMember(world, primary, {.id = second}),
            "the voters that answer would be no majority");
  EXPECT_EQ(SetMember(world, primary, {.id = primary}),
            "the primary must hand over before it leaves");
  EXPECT_EQ(SetMember(world, primary, {.id = third}), "");
}

// `third` has missed the newest write, and `second` has acknowledged it.
class DamageStory : public ConsensusStory {
 protected:
  DamageStory() {
    world.Crash(third);
    AwaitWrite(world);
    world.Run(200ms);
  }

  const Index before = world.core(primary).commit_index();
};

TEST_F(DamageStory, ADamagedNodeWaitsForTheWholeCopyThroughItsRestarts) {
  world.Crash(primary);
  world.LoseTail(second, before);
  world.Restart(third);
  for (int restarts = 0; restarts < 2; ++restarts) {
    world.Crash(second);
    world.Restart(second);
    EXPECT_FALSE(world.RunUntil([&] { return world.Primary() != kNobody; }, 3s));
  }
  world.Restart(primary);
  EXPECT_EQ(AwaitWrite(world), primary);
  world.Run(1s);
  ASSERT_TRUE(Transfer(world, primary, second).ok());
  EXPECT_EQ(AwaitWrite(world), second);
}

TEST_F(DamageStory, APrimaryRepairsWhatItHadCountedWithoutAnElection) {
  for (const bool noticed : {true, false}) {
    world.LoseTail(second, before, noticed);
    world.Restart(second);
    ASSERT_TRUE(world.RunUntil([&] { return world.core(second).damaged(); }, 200ms));
    ASSERT_TRUE(world.RunUntil([&] { return !world.node(second).written.state().damaged; }, 1s));
    EXPECT_EQ(world.core(second).synced_index(), before + 1);
    EXPECT_EQ(world.core(primary).term(), term);
    world.Run(200ms);
  }
}

TEST(Consensus, ANodeWithdrawsFromALeaderThatContradictsWhatItCommitted) {
  const Entry entry{.term = 3, .kind = EntryKind::kNoOp};
  const Configuration members{{{1, "", true}, {2, "", true}, {3, "", true}}};
  const StoredState stored{.ballot = {.term = 2},
                           .prefix = {{5, 2}, members},
                           .entries = {{.term = 2}, {.term = 2}},
                           .commit_index = 7};
  const std::vector<Message::Body> bodies{
      Append{{6, 2}, {entry}}, Append{{7, 3}, {}}, Append{{2, 2}, {entry}},
      InstallSnapshot{{{6, 3}, members}}, Heartbeat{.term_start = 3}};
  for (const Message::Body& body : bodies) {
    Core core({.id = 1}, stored, 0s);
    core.Receive({2, 1, 3, body}, 1s);
    core.Receive({2, 1, 3, InstallSnapshot{{{100, 3}, members}}}, 1s);
    EXPECT_TRUE(core.contradicted());
    EXPECT_EQ(core.log().last(), (Position{7, 2}));
  }
}

TEST(Consensus, APrimaryThatCrashesWhileBecomingTheSoleVoterIsNotStuck) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    World world(seed, 2, 2);
    const NodeId primary = AwaitWrite(world);
    world.node(primary).disk_stalled_until = world.now() + 100ms;
    ASSERT_EQ(SetMember(world, primary, {.id = 3 - primary}), "");
    world.Run(50ms);
    world.Crash(primary);
    world.Restart(primary);
    AwaitWrite(world);
  }
}

TEST(Consensus, ASoleVoterServesAsSoonAsItHasSynced) {
  World world(1, 1, 1);
  AwaitWrite(world);
  EXPECT_LT(world.now(), 10ms);
  EXPECT_EQ(world.core(1).lease_until(), Time::max());
}

TEST(Consensus, ASlowFollowerIsSentNoMoreThanItsWindow) {
  World world(1, 3, 3, {.max_inflight_entries = 8});
  world.weather().max_delay = {};
  const NodeId primary = AwaitWrite(world);
  const NodeId slow = primary % 3 + 1;
  world.Run(100ms);
  world.node(slow).disk_stalled_until = world.now() + 1s;
  Index last = 0;
  for (int i = 0; i < 100; ++i) last = world.Propose(primary);
  world.Run(900ms);
  EXPECT_EQ(world.core(primary).commit_index(), last);
  EXPECT_EQ(world.core(slow).log().last().index, last - 100 + 8);
  world.Run(300ms);
  EXPECT_EQ(world.core(slow).commit_index(), last);
}

TEST(Consensus, SlowDisksStillElectALeader) {
  World world(1, 3, 3);
  world.weather().max_sync = 1s;
  EXPECT_TRUE(world.RunUntil([&] { return world.Primary() != kNobody; }, 10s));
}

// In simulated time, so this does not depend on the machine.
TEST(Consensus, DefaultTimingReplacesALostPrimaryInTime) {
  std::vector<Duration> outages;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const size_t size = seed % 2 == 0 ? 3 : 5;
    World world(seed, size, size);
    world.weather().max_sync = 10ms;
    const NodeId primary = AwaitWrite(world);
    world.Run(100ms + world.UpTo(100ms));
    world.Propose(primary);
    for (NodeId id = 1; id <= size; ++id) {
      // A third of the primaries go deaf, but their heartbeats still arrive.
      world.Cut(id, primary);
      if (seed % 3 != 0) world.Cut(primary, id);
    }
    const Duration start = world.now();
    AwaitWrite(world, primary);
    outages.push_back(world.now() - start);
  }
  std::sort(outages.begin(), outages.end());
  EXPECT_LT(outages[outages.size() / 2], 500ms);
  EXPECT_LT(outages.back(), 1s);
}

}  // namespace
}  // namespace holdfast::consensus
