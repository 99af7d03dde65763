#include "replication/membership/held_notice.h"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

using consensus::Append;
using consensus::Message;
using namespace std::chrono_literals;

Message Entries() { return {.body = Append{.entries = {{}}}}; }
Message Notice() { return {.body = Append{.commit_index = 7, .notice = true}}; }

TEST(HeldNotice, TheCommitOfALoneWriteIsToldAtOnce) {
  HeldNotice held;
  EXPECT_FALSE(held.Holds(Entries(), 1s));
  EXPECT_FALSE(held.Holds(Notice(), 1s + 100us));
  EXPECT_FALSE(held.due(1s + 100us));
}

class HeldNoticeInARun : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_FALSE(held.Holds(Entries(), 1s - 300us));
    ASSERT_FALSE(held.Holds(Entries(), 1s));
    ASSERT_TRUE(held.Holds(Notice(), 1s + 200us));
  }

  HeldNotice held;
};

TEST_F(HeldNoticeInARun, TheNextEntriesReplaceIt) {
  EXPECT_FALSE(held.Holds(Entries(), 1s + 300us));
  EXPECT_FALSE(held.TakeDue(2s));
}

TEST_F(HeldNoticeInARun, TheLastOneGoesAMillisecondAfterItsEntries) {
  EXPECT_FALSE(held.TakeDue(1s + 999us));
  EXPECT_EQ(held.due(2s), 1s + 1ms);
  const std::optional<Message> due = held.TakeDue(1s + 1ms);
  EXPECT_TRUE(due && std::get<Append>(due->body).commit_index == 7);
  EXPECT_FALSE(held.due(1s + 1ms));
}

}  // namespace
}  // namespace holdfast
