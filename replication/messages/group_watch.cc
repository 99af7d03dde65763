#include "replication/messages/group_watch.h"

#include <algorithm>

namespace holdfast {
namespace {

using consensus::Duration;
using namespace std::chrono_literals;

// A group has been silent for the other half when it is marked down.
constexpr Duration kDownFor = kMessagePatience / 2;
constexpr Duration kFirstPause = 30s;
constexpr Duration kLongestPause = 10min;

}  // namespace

bool GroupWatch::Review(std::span<const OtherGroups::Entry> groups, Duration awake) {
  bool missed = false;
  std::erase_if(down_, [&](const auto& entry) {
    const auto group = std::ranges::find(groups, entry.first, &OtherGroups::Entry::id);
    // One that is back sends what it has. One that was removed never will.
    missed |= group == groups.end();
    return group == groups.end() || !group->down;
  });
  for (const OtherGroups::Entry& group : groups) {
    if (!group.down) continue;
    Down& down = down_.try_emplace(group.id, Down{awake + kDownFor, kFirstPause}).first->second;
    if (awake < down.due) continue;
    down = {awake + down.pause, std::min(2 * down.pause, kLongestPause)};
    missed = true;
  }
  return missed;
}

}  // namespace holdfast
