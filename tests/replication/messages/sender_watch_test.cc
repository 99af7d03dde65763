#include "replication/messages/sender_watch.h"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kPrimary = 1;
constexpr uint64_t kReplica = 2;
constexpr uint64_t kSelf = 3;

class SenderWatchTest : public testing::Test {
 protected:
  bool Hear(const SenderState& state) { return watch_.Heard(state, state.term, now_); }
  // Returns how often messages were counted as missed.
  int Pass(consensus::Duration time, consensus::Term term, consensus::NodeId leader) {
    int missed = 0;
    for (const consensus::Duration end = now_.awake + time; now_.awake < end;) {
      now_ = {now_.real + 100ms, now_.awake + 100ms};
      missed += int{watch_.Review(term, leader, leader == kSelf, now_)};
    }
    return missed;
  }
  static SenderState Leading(bool busy, uint64_t boot_id = 9) {
    return {kPrimary, boot_id, 1, 1, true, busy};
  }

  SenderWatch watch_;
  SenderWatch::Clocks now_;
};

TEST_F(SenderWatchTest, ABusyPrimaryIsMissedOnceAndBeforeItsSuccessorIsHeard) {
  Hear(Leading(true));
  EXPECT_EQ(Pass(500ms, 2, kReplica), 0);
  EXPECT_TRUE(watch_.AwaitsPrimaryBefore(2));
  EXPECT_EQ(Pass(1s, 2, kReplica), 1);
  EXPECT_FALSE(watch_.AwaitsPrimaryBefore(2));
  EXPECT_EQ(Pass(1min, 2, kSelf), 0);
}

TEST_F(SenderWatchTest, ItsSuccessorMissesItAsSoonAsItIsElected) {
  Hear(Leading(true));
  EXPECT_EQ(Pass(400ms, 1, kPrimary), 0);
  EXPECT_EQ(Pass(100ms, 2, kSelf), 1);
}

TEST_F(SenderWatchTest, AnIdlePrimaryIsMissedOnlyIfItStaysAway) {
  Hear(Leading(false));
  EXPECT_EQ(Pass(9s, 2, kSelf), 0);
  EXPECT_FALSE(watch_.AwaitsPrimaryBefore(2));
  EXPECT_EQ(Pass(1min, 2, kSelf), 1);
}

TEST_F(SenderWatchTest, AnIdlePrimaryIsMissedOnceItsSuccessorPublishes) {
  Hear(Leading(false));
  EXPECT_FALSE(watch_.GiveUpOnSilentPrimaries());
  EXPECT_EQ(Pass(1s, 2, kSelf), 0);
  EXPECT_TRUE(watch_.HasSilentPrimary());
  // Those who have connected since the election have missed nothing.
  EXPECT_EQ(watch_.GiveUpOnSilentPrimaries(), consensus::Time(100ms));
  EXPECT_FALSE(watch_.HasSilentPrimary());
  EXPECT_EQ(Pass(1min, 2, kSelf), 0);
}

TEST_F(SenderWatchTest, InAClusterAFormerPrimaryIsMissedAgainOnceItMustHaveStoppedPublishing) {
  watch_.set_in_cluster(true);
  Hear(Leading(false));
  EXPECT_EQ(Pass(1s, 2, kSelf), 0);
  EXPECT_TRUE(watch_.GiveUpOnSilentPrimaries());
  EXPECT_FALSE(watch_.GiveUpOnSilentPrimaries());
  EXPECT_EQ(Pass(1min, 2, kSelf), 1);
}

TEST_F(SenderWatchTest, APrimaryThatWasHeardOnlyAsACandidateIsAwaited) {
  Hear({.node_id = kPrimary, .boot_id = 9, .term = 1, .may_publish = true});
  watch_.Expect(kPrimary, 1, now_);
  EXPECT_TRUE(watch_.AwaitsPrimaryBefore(2));
}

TEST_F(SenderWatchTest, OneThatMayHaveLedUnseenIsAwaited) {
  Hear({.node_id = kReplica, .boot_id = 9, .term = 1});
  EXPECT_EQ(Pass(100ms, 3, kSelf), 0);
  EXPECT_TRUE(watch_.AwaitsPrimaryBefore(3));
  EXPECT_EQ(Pass(1s, 3, kSelf), 0);
  EXPECT_TRUE(watch_.GiveUpOnSilentPrimaries());
}

TEST_F(SenderWatchTest, APrimaryThatWasNeverHeardIsMissedToo) {
  watch_.Expect(kPrimary, 1, now_);
  EXPECT_EQ(Pass(1min, 2, kSelf), 1);
}

TEST_F(SenderWatchTest, OneThatStopsInOrderIsNotMissed) {
  Hear({.node_id = kPrimary, .boot_id = 9, .term = 1, .may_publish = true, .last = true});
  EXPECT_EQ(Pass(1min, 2, kSelf), 0);
}

TEST_F(SenderWatchTest, AReplicaIsMissedOnlyIfItMayHaveLedSince) {
  Hear({.node_id = kReplica, .boot_id = 9, .term = 1});
  EXPECT_EQ(Pass(1min, 2, kSelf), 0);
  Hear({.node_id = kReplica, .boot_id = 9, .term = 2});
  EXPECT_EQ(Pass(1min, 4, kSelf), 1);
}

TEST_F(SenderWatchTest, ARestartOfThePrimarysMachineCountsAsALoss) {
  EXPECT_FALSE(Hear(Leading(false)));
  EXPECT_FALSE(Hear(Leading(false)));
  EXPECT_TRUE(Hear(Leading(false, 10)));
}

}  // namespace
}  // namespace holdfast
