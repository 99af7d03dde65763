#include "replication/messages/group_watch.h"

#include <gtest/gtest.h>

#include <vector>

namespace holdfast {
namespace {

using namespace std::chrono_literals;
using Groups = std::vector<OtherGroups::Entry>;

constexpr OtherGroups::Entry kUp{.id = 7, .down = false};
constexpr OtherGroups::Entry kDown{.id = 7, .down = true};

class GroupWatchTest : public testing::Test {
 protected:
  // Returns how often messages were counted as missed.
  int Pass(consensus::Duration time, const Groups& groups) {
    int missed = 0;
    for (const consensus::Duration end = now_ + time; now_ < end; now_ += 1s) {
      missed += int{watch_.Review(groups, now_)};
    }
    return missed;
  }

  GroupWatch watch_;
  consensus::Duration now_ = {};
};

TEST_F(GroupWatchTest, AGroupThatIsSoonBackIsNotMissed) {
  EXPECT_EQ(Pass(4s, {kDown}), 0);
  EXPECT_EQ(Pass(1h, {kUp}), 0);
  EXPECT_EQ(Pass(1h, {}), 0);
}

TEST_F(GroupWatchTest, AGroupThatStaysDownIsMissedEverMoreSeldom) {
  EXPECT_EQ(Pass(30s, {kDown}), 1);
  EXPECT_EQ(Pass(30s, {kDown}), 1);
  Pass(1h, {kDown});
  EXPECT_EQ(Pass(1h, {kDown}), 6);
}

TEST_F(GroupWatchTest, AGroupThatIsRemovedWhileDownIsMissedALastTime) {
  EXPECT_EQ(Pass(10s, {kDown}), 1);
  EXPECT_EQ(Pass(1h, {}), 1);
}

}  // namespace
}  // namespace holdfast
