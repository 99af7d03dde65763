#include "cluster/sentinel_events.h"

#include <fmt/core.h>

#include <algorithm>

namespace holdfast {
namespace {

// A primary as events name it, after "master" or "@".
std::string NamePrimary(std::string_view group_name, const Address& address) {
  return fmt::format("{} {} {}", group_name, address.host, address.port);
}

// `before` is null for a new member.
void AddMemberEvents(const MemberStatus& member, const MemberStatus* before, bool switched,
                     std::string_view primary, std::vector<SentinelEvent>& events) {
  const Address& address = member.address;
  const std::string replica =
      fmt::format("slave {0}:{1} {0} {1} @ {2}", address.host, address.port, primary);
  // node-redis does not hear +switch-master. It learns of a failover from this one.
  if (before == nullptr || switched) events.push_back({"+slave", replica});
  if (!member.self && !member.read_replica && member.sentinel_port != 0 &&
      (before == nullptr || before->sentinel_port == 0)) {
    events.push_back({"+sentinel", fmt::format("sentinel {} {} {} @ {}", member.id, address.host,
                                               member.sentinel_port, primary)});
  }
  const bool was_up = before == nullptr || switched || before->up();
  if (member.up() != was_up) events.push_back({member.up() ? "-sdown" : "+sdown", replica});
  if (switched && member.up()) events.push_back({"+slave-reconf-done", replica});
}

}  // namespace

std::vector<SentinelEvent> SentinelEvents::Update(const GroupStatus& status,
                                                  std::string_view group_name) {
  const std::lock_guard lock(mutex_);
  std::vector<SentinelEvent> events;
  const std::string old_primary = NamePrimary(group_name, last_primary_);
  if (!status.primary) {
    if (last_.primary) {
      events.push_back({"+sdown", "master " + old_primary});
      events.push_back({"+odown", "master " + old_primary});
    }
    // Members are compared again once there is a primary to name with them.
    last_.primary.reset();
    return events;
  }

  const Address& primary = *status.primary;
  const bool switched = primary != last_primary_;
  if (switched) {
    events.push_back(
        {"+switch-master", fmt::format("{} {} {}", old_primary, primary.host, primary.port)});
  } else if (!last_.primary) {
    events.push_back({"-sdown", "master " + old_primary});
    events.push_back({"-odown", "master " + old_primary});
  }
  for (const MemberStatus& member : status.members) {
    if (member.address == primary) continue;
    const auto before = std::find_if(last_.members.begin(), last_.members.end(),
                                     [&](const MemberStatus& old) { return old.id == member.id; });
    AddMemberEvents(member, before == last_.members.end() ? nullptr : &*before, switched,
                    NamePrimary(group_name, primary), events);
  }
  last_ = status;
  last_primary_ = primary;
  return events;
}

}  // namespace holdfast
