#include "node/features/sharing/precedence.h"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

constexpr int64_t kStartMs = 5000;
const std::string kApp = "user:app";

SharedRecord Record(uint64_t serial, const std::string& rules, int64_t made_ms) {
  return {serial, {{kApp, {rules, serial, made_ms}}}};
}

SharedValue App(const Precedence& node) { return node.Effective(kApp).value; }

// A node whose file said "file" in its last run, and says `now`.
Precedence Restarted(const SharedRecord& known, const std::string& now) {
  Precedence before(SharedValues{{kApp, "file"}});
  before.Adopt(known);
  before.Settle();
  Precedence after(SharedValues{{kApp, now}});
  EXPECT_TRUE(after.Recall(before.Memory(), kStartMs).ok());
  return after;
}

TEST(Precedence, AnOlderRecordWaitsUntilTheLogHasCaughtUp) {
  Precedence node = Restarted(Record(2, "second", 20), "file");
  node.Adopt(Record(1, "first", 10));
  EXPECT_EQ(App(node), "second");
  node.Settle();
  EXPECT_EQ(App(node), "first");
}

TEST(Precedence, AnEditBeatsAKnownChangeWhateverTheClocksSay) {
  Precedence node = Restarted(Record(1, "shared", kStartMs + 1000), "edited");
  node.Adopt(Record(1, "shared", kStartMs + 1000));
  node.Settle();
  EXPECT_EQ(App(node), "edited");
}

TEST(Precedence, AChangeAfterCatchingUpBeatsAnEditWhateverTheClocksSay) {
  Precedence node = Restarted({}, "edited");
  node.Settle();
  node.Adopt(Record(1, "shared", kStartMs - 1000));
  EXPECT_EQ(App(node), "shared");
}

TEST(Precedence, AChangeMadeSinceTheStartBeatsAnEditBeforeCatchingUp) {
  Precedence node = Restarted({}, "edited");
  node.Adopt(Record(1, "shared", kStartMs + 1));
  EXPECT_EQ(App(node), "shared");
}

TEST(Precedence, ACommandOutlastsTheSharingOfTheOneBeforeIt) {
  Precedence node;
  node.Override({{kApp, "first"}});
  node.Offered(1);
  node.Override({{kApp, "second"}});
  node.Adopt(Record(1, "first", 10));
  EXPECT_EQ(App(node), "second");
  node.Offered(2);
  node.Adopt(Record(2, "second", 20));
  EXPECT_FALSE(node.has_unshared());
}

TEST(Precedence, OnlyWhatMayDifferIsAChange) {
  Precedence node({{kApp, "file"}, {"user:other", "file"}});
  node.Adopt(Record(1, "first", 10));
  EXPECT_EQ(node.TakeChanges(), Record(1, "first", 10).items);
  node.Adopt(Record(1, "first", 10));
  EXPECT_TRUE(node.TakeChanges().empty());
  node.Adopt({2, {}});
  EXPECT_EQ(node.TakeChanges(), (SharedItems{{kApp, {"file"}}}));
  node.Adopt({3, {{std::string(kLoadedUsersItem), {"digest", 7, 0}}}});
  EXPECT_EQ(node.TakeChanges().at("user:other").value, std::nullopt);
}

TEST(SharedRecord, ALoadOfUsersOverrulesOlderUsersOfOtherGroups) {
  const SharedRecord loaded{1, {{std::string(kLoadedUsersItem), {"digest", 7, 0}}}};
  EXPECT_TRUE(loaded.NewsIn({{kApp, {"rules", 6, 0}}}).empty());
  EXPECT_EQ(loaded.NewsIn({{kApp, {"rules", 8, 0}}}).size(), 1);
  EXPECT_TRUE(Obsoletes(loaded.items, kApp, {"rules", 6, 0}));
  EXPECT_FALSE(Obsoletes(loaded.items, "setting:maxmemory", {"1", 6, 0}));
}

}  // namespace
}  // namespace holdfast
