// What a node tells Sentinel clients of its group. Each member stands for one data node and for one
// sentinel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "replication/group_status.h"

namespace holdfast {

// With Redis's fields in Redis's order, since Predis reads them by position.
using SentinelRecord = std::vector<std::pair<std::string_view, std::string>>;

// The group's status, with what a Sentinel remembers of earlier ones. One thread at a time.
class SentinelView {
 public:
  // `down_after_ms` is the silence after which a primary is replaced. `now_ms` is monotonic.
  void Update(GroupStatus status, int64_t down_after_ms, int64_t now_ms);
  // Members on these hosts are in no list.
  void Omit(std::set<std::string> hosts) { omitted_ = std::move(hosts); }

  // The primary. Between two, the last one, as Redis's Sentinel has it. But nothing on a node that
  // would not learn of the next: clients stay with a Sentinel for as long as it gives an address.
  std::optional<Address> PrimaryToName() const;
  // There is no primary, but this node reaches enough voters to elect one, and has only just
  // lost the last.
  bool ExpectsPrimary() const;

  // While there is no primary, the last one is flagged as down.
  SentinelRecord DescribePrimary(std::string_view group_name) const;
  std::vector<SentinelRecord> DescribeReplicas() const;
  std::vector<SentinelRecord> DescribeOtherSentinels() const;

 private:
  enum class Kind : uint8_t { kPrimary, kReplica, kSentinel };

  // The fields that all kinds have. `down_ms` is nothing for one that is up.
  SentinelRecord Describe(Kind kind, std::string name, const MemberStatus& member,
                          std::optional<int64_t> down_ms) const;
  Address LastPrimary() const;
  std::optional<int64_t> DownMs(const MemberStatus& member) const;

  GroupStatus status_;
  int64_t down_after_ms_ = 0;
  int64_t now_ms_ = 0;
  std::optional<Address> last_primary_;
  std::optional<int64_t> roles_since_ms_;
  std::optional<int64_t> no_primary_since_ms_;
  std::map<std::string, int64_t> down_since_ms_;  // By member ID.
  std::set<std::string> omitted_;
};

// Any thread may call the rest.

struct Quorum {
  size_t reachable = 0;  // Voters, this node included.
  size_t needed = 0;

  bool met() const { return reachable >= needed; }
};
Quorum CountQuorum(const GroupStatus& status);

// The lines of INFO's sentinel section.
std::string SentinelInfo(const GroupStatus& status, std::string_view group_name);

}  // namespace holdfast
