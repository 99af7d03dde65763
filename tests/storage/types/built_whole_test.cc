// A collection that is built at once is the one that its logged operations rebuild.
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "storage/types/set.h"
#include "storage/types/zset.h"
#include "tests/storage/types/tape.h"

namespace holdfast {
namespace {

constexpr size_t kSizes[] = {1, 128, 129, 512, 513, 1024, 3000};

std::vector<std::string> Names(size_t count, const std::string& prefix) {
  std::vector<std::string> names;
  for (size_t i = 0; i < count; ++i) names.push_back(prefix + std::to_string(i * 99));
  return names;
}

void ExpectHoldsJust(Set& set, const std::vector<std::string>& names) {
  ASSERT_EQ(set.size(), names.size());
  const Set replayed = Rebuilt(set);
  EXPECT_EQ(set.encoding(), replayed.encoding());
  EXPECT_TRUE(set.Add("-1"));
  for (const std::string& name : names) ASSERT_TRUE(replayed.Contains(name) && set.Remove(name));
  EXPECT_TRUE(set.Remove("-1"));
  EXPECT_EQ(set.MemoryUsage(), Set().MemoryUsage());
}

TEST(BuiltWhole, SetsHaveTheirMembersAndCanChange) {
  for (const size_t size : kSizes) {
    for (const std::string& prefix : {std::string(), std::string("m"), std::string(300, 'm')}) {
      const std::vector<std::string> names = Names(size, prefix);
      std::vector<Member> members;
      for (const std::string& name : names) members.push_back({name});
      ExpectHoldsJust(*Set::Of(members), names);
    }
    std::vector<int64_t> integers;
    for (int64_t i = 0; integers.size() < size; i += 99) integers.push_back(i);
    ExpectHoldsJust(*Set::Of(integers), Names(size, ""));
  }
}

TEST(BuiltWhole, SortedSetsHaveTheirRanksAndScoresAndCanChange) {
  for (const size_t size : kSizes) {
    for (const std::string& prefix : {std::string("m"), std::string(300, 'm')}) {
      const std::vector<std::string> names = Names(size, prefix);
      std::vector<ScoredMember> members;
      for (size_t i = 0; i < size; ++i) members.push_back({names[i], 0.5 * (i % 7)});
      std::sort(members.begin(), members.end());
      const std::unique_ptr<ZSet> zset = ZSet::Of(members);
      EXPECT_EQ(zset->encoding(), Rebuilt(*zset).encoding());
      for (const ScoredMember& each : members) {
        ASSERT_EQ(zset->At(0).member, each.member);
        ASSERT_EQ(zset->Score(each.member), each.score);
        ASSERT_TRUE(zset->Remove(each.member));
      }
      EXPECT_EQ(zset->size(), 0U);
    }
  }
}

}  // namespace
}  // namespace holdfast
