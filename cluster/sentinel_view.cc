#include "cluster/sentinel_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/replication_info.h"

namespace holdfast {
namespace {

// Longer than an election, and shorter than the 2 s for which Jedis waits for a reply.
constexpr int64_t kExpectPrimaryMs = 1500;

bool Answers(const MemberStatus& member) { return member.self || member.reachable; }

bool IsOtherSentinel(const MemberStatus& member) {
  return !member.self && !member.read_replica && member.sentinel_port != 0;
}

}  // namespace

void SentinelView::Update(GroupStatus status, int64_t down_after_ms, int64_t now_ms) {
  down_after_ms_ = down_after_ms;
  status_ = std::move(status);
  now_ms_ = now_ms;
  if (!roles_since_ms_ || (status_.primary && status_.primary != last_primary_)) {
    roles_since_ms_ = now_ms;
  }
  if (status_.primary) {
    last_primary_ = status_.primary;
    no_primary_since_ms_.reset();
  } else if (!no_primary_since_ms_) {
    no_primary_since_ms_ = now_ms;
  }
  std::map<std::string, int64_t> down_since_ms;
  for (const MemberStatus& member : status_.members) {
    if (!member.up()) down_since_ms[member.id] = now_ms - DownMs(member).value_or(0);
  }
  down_since_ms_ = std::move(down_since_ms);
}

std::optional<Address> SentinelView::PrimaryToName() const {
  if (status_.primary) return status_.primary;
  const bool in_touch = status_.role != Role::kForming && CountQuorum(status_).met();
  return in_touch ? last_primary_ : std::nullopt;
}

bool SentinelView::ExpectsPrimary() const {
  return no_primary_since_ms_ && now_ms_ - *no_primary_since_ms_ < kExpectPrimaryMs &&
         status_.role != Role::kForming && CountQuorum(status_).met();
}

SentinelRecord SentinelView::DescribePrimary(std::string_view group_name) const {
  MemberStatus primary{.address = LastPrimary()};
  for (const MemberStatus& member : status_.members) {
    // A wiped node is listed under its old ID too, for a while.
    if (member.address == primary.address && !Answers(primary)) primary = member;
  }
  std::optional<int64_t> down_ms;
  if (no_primary_since_ms_) down_ms = now_ms_ - *no_primary_since_ms_;
  SentinelRecord record = Describe(Kind::kPrimary, std::string(group_name), primary, down_ms);
  const std::string replicas = std::to_string(DescribeReplicas().size());
  record.insert(record.end(),
                {{"config-epoch", std::to_string(status_.term)},
                 {"num-slaves", replicas},
                 {"num-other-sentinels", std::to_string(DescribeOtherSentinels().size())},
                 {"quorum", std::to_string(CountQuorum(status_).needed)},
                 // An election is never given up, and all replicas turn to the winner at once.
                 {"failover-timeout", "0"},
                 {"parallel-syncs", replicas}});
  return record;
}

std::vector<SentinelRecord> SentinelView::DescribeReplicas() const {
  const Address primary = LastPrimary();
  std::vector<SentinelRecord> records;
  for (const MemberStatus& member : status_.members) {
    if (member.address == primary || omitted_.contains(member.address.host)) continue;
    // A learner is still catching up, so it is no place to send reads.
    const bool linked =
        status_.primary && member.up() && !member.damaged && (member.voter || member.read_replica);
    const std::optional<int64_t> down_ms = DownMs(member);
    const int64_t unlinked_ms = down_ms.value_or(now_ms_ - no_primary_since_ms_.value_or(now_ms_));
    SentinelRecord record =
        Describe(Kind::kReplica, fmt::format("{}:{}", member.address.host, member.address.port),
                 member, down_ms);
    record.insert(record.end(),
                  {{"master-link-down-time", std::to_string(unlinked_ms)},
                   {"master-link-status", linked ? "ok" : "err"},
                   {"master-host", primary.host},
                   {"master-port", std::to_string(primary.port)},
                   {"slave-priority", std::to_string(member.voter ? member.priority : 0)},
                   {"slave-repl-offset", std::to_string(member.synced_index)},
                   {"replica-announced", "1"}});
    records.push_back(std::move(record));
  }
  return records;
}

std::vector<SentinelRecord> SentinelView::DescribeOtherSentinels() const {
  std::vector<SentinelRecord> records;
  for (const MemberStatus& member : status_.members) {
    if (!IsOtherSentinel(member) || omitted_.contains(member.address.host)) continue;
    // The Sentinel port works while the data loads, and after the disk has failed.
    SentinelRecord record = Describe(Kind::kSentinel, member.id, member,
                                     member.reachable ? std::nullopt : DownMs(member));
    record.insert(record.end(), {{"last-hello-message", std::to_string(member.silent_ms)},
                                 // Redis's values for "not known". Votes stay in the consensus.
                                 {"voted-leader", "?"},
                                 {"voted-leader-epoch", "0"}});
    records.push_back(std::move(record));
  }
  return records;
}

SentinelRecord SentinelView::Describe(Kind kind, std::string name, const MemberStatus& member,
                                      std::optional<int64_t> down_ms) const {
  const char* role = kind == Kind::kPrimary   ? "master"
                     : kind == Kind::kReplica ? "slave"
                                              : "sentinel";
  const bool all_agree = down_ms && kind == Kind::kPrimary;
  const bool disconnected = down_ms && !Answers(member);
  const uint16_t port = kind == Kind::kSentinel ? member.sentinel_port : member.address.port;
  const std::string silent_ms = std::to_string(member.silent_ms);
  SentinelRecord record{
      {"name", std::move(name)},
      {"ip", member.address.host},
      {"port", std::to_string(port)},
      {"runid", member.id},
      {"flags", fmt::format("{}{}{}{}", down_ms ? "s_down," : "", all_agree ? "o_down," : "", role,
                            disconnected ? ",disconnected" : "")},
      // Members do not poll each other with commands, so these two only keep their places.
      {"link-pending-commands", "0"},
      {"link-refcount", "1"},
      {"last-ping-sent", disconnected ? silent_ms : "0"},
      {"last-ok-ping-reply", silent_ms},
      {"last-ping-reply", silent_ms}};
  if (down_ms) record.emplace_back("s-down-time", std::to_string(*down_ms));
  if (all_agree) record.emplace_back("o-down-time", std::to_string(*down_ms));
  record.emplace_back("down-after-milliseconds", std::to_string(down_after_ms_));
  if (kind == Kind::kSentinel) return record;
  record.insert(record.end(),
                {{"info-refresh", silent_ms},
                 {"role-reported", role},
                 {"role-reported-time", std::to_string(now_ms_ - roles_since_ms_.value_or(0))}});
  return record;
}

Address SentinelView::LastPrimary() const {
  return last_primary_.value_or(PrimaryAddress(status_));
}

std::optional<int64_t> SentinelView::DownMs(const MemberStatus& member) const {
  const auto since = down_since_ms_.find(member.id);
  return since == down_since_ms_.end() ? std::nullopt : std::optional(now_ms_ - since->second);
}

Quorum CountQuorum(const GroupStatus& status) {
  size_t voters = 0;
  size_t reachable = 0;
  for (const MemberStatus& member : status.members) {
    if (!member.voter) continue;
    ++voters;
    const bool votes = !member.damaged && member.readiness != Readiness::kDiskFailed;
    if (Answers(member) && votes) ++reachable;
  }
  return {reachable, voters / 2 + 1};
}

std::string SentinelInfo(const GroupStatus& status, std::string_view group_name) {
  const Address primary = PrimaryAddress(status);
  const auto is_replica = [&](const MemberStatus& member) { return member.address != primary; };
  return fmt::format(
      "sentinel_masters:1\r\nsentinel_tilt:0\r\n"
      "master0:name={},status={},address={}:{},slaves={},sentinels={}\r\n",
      group_name, status.primary ? "ok" : "odown", primary.host, primary.port,
      std::ranges::count_if(status.members, is_replica),
      std::ranges::count_if(status.members, IsOtherSentinel) + 1);
}

}  // namespace holdfast
