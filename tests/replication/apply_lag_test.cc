#include "replication/group/apply_lag.h"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

using namespace std::chrono_literals;

class ApplyLagTest : public testing::Test {
 protected:
  bool After(consensus::Duration time, consensus::Index applied, consensus::Index due) {
    now_ += time;
    return lag_.Exceeds(applied, due, now_, 200ms);
  }

  ApplyLag lag_;
  consensus::Time now_{};
};

TEST_F(ApplyLagTest, ANodeThatKeepsUpIsNotLateThoughItIsNeverDone) {
  for (consensus::Index at = 10; at < 200; at += 10) EXPECT_FALSE(After(100ms, at, at + 5));
}

TEST_F(ApplyLagTest, APauseOfTheProcessIsNoLag) {
  EXPECT_FALSE(After(0ms, 10, 10));
  EXPECT_FALSE(After(5s, 10, 90));
  EXPECT_FALSE(After(100ms, 90, 95));
}

TEST_F(ApplyLagTest, ANodeStaysLateUntilItReachesAGoalInTime) {
  EXPECT_FALSE(After(0ms, 10, 50));
  EXPECT_FALSE(After(200ms, 30, 70));
  EXPECT_TRUE(After(100ms, 40, 80));
  EXPECT_TRUE(After(100ms, 50, 90));
  EXPECT_TRUE(After(100ms, 60, 100));
  EXPECT_FALSE(After(100ms, 95, 110));
}

}  // namespace
}  // namespace holdfast
