#include "tools/cli/cluster/map_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <thread>

#include "base/sockets.h"
#include "cluster/slot_map.h"
#include "tools/cli/table.h"

namespace holdfast::cli {
namespace {

using namespace std::chrono_literals;

Result<ListedGroup> ReadGroup(const Value& fields) {
  ListedGroup group{.id = fields.Field("id").text};
  TRY(group.slots, ParseSlots(fields.Field("slots").text));
  const std::string primary = fields.Field("primary").text;
  const Value members = fields.Field("members");
  for (const Value& member : members.elements) {
    TRY(HostPort address, ParseHostPort(member.text));
    group.members.insert(member.text == primary ? group.members.begin() : group.members.end(),
                         std::move(address));
  }
  return group;
}

Result<ListedClaim> ReadClaim(const std::vector<Value>& parts) {
  if (parts.size() != 4) return Error("a claim in the slot map is malformed");
  const SlotRange slots{static_cast<uint16_t>(parts[0].integer % kSlotCount),
                        static_cast<uint16_t>(parts[1].integer % kSlotCount)};
  return ListedClaim{slots, parts[2].text, parts[3].integer};
}

// A node that was started without peers goes by its IP address, whatever name it was added under.
bool ResolveAlike(const HostPort& a, const HostPort& b) {
  if (a.port != b.port) return false;
  const auto ips_of_a = Resolve(a.host);
  const auto ips_of_b = Resolve(b.host);
  return ips_of_a.ok() && ips_of_b.ok() &&
         std::ranges::find_first_of(*ips_of_a, *ips_of_b) != ips_of_a->end();
}

}  // namespace

Result<ListedGroup> MapReport::Find(std::string_view name) const {
  const std::optional<uint64_t> id = ParseId(name);
  const Result<HostPort> address = ParseHostPort(name);
  std::vector<ListedGroup> found = groups;
  std::erase_if(found, [&](const ListedGroup& group) {
    if (id) return id != ParseId(group.id);
    return !address.ok() || std::ranges::count(group.members, *address) == 0;
  });
  if (found.empty() && !id && address.ok()) {
    const auto alike = [&](const HostPort& member) { return ResolveAlike(member, *address); };
    std::ranges::copy_if(groups, std::back_inserter(found), [&](const ListedGroup& group) {
      return std::ranges::any_of(group.members, alike);
    });
  }
  if (found.size() == 1) return found.front();
  if (found.size() > 1) return Error(fmt::format("two groups have had {}; give an ID", name));
  return Error(fmt::format(
      "the cluster has no group with the ID or member '{}'; see `holdfast cluster status`", name));
}

bool MapReport::Agrees(const MapReport& other) const {
  return cluster_id == other.cluster_id && claims == other.claims && groups == other.groups;
}

Result<MapReport> AskMap(const Remote& node) {
  const std::vector<std::string> request{"HOLDFAST", "CLUSTER-MAP"};
  TRY(const Value reply, node.Call(request, 3s));
  return ReadMap(node, reply);
}

Result<MapReport> ReadMap(const Remote& node, const Value& reply) {
  MapReport report{.node = node,
                   .cluster_id = reply.Field("cluster").text,
                   .group_id = reply.Field("group").text};
  TRY(report.owned, ParseSlots(reply.Field("owned").text));
  const Value groups = reply.Field("groups");
  for (const Value& group : groups.elements) {
    TRY(report.groups.emplace_back(), ReadGroup(group));
  }
  const Value claims = reply.Field("claims");
  for (const Value& claim : claims.elements) {
    TRY(report.claims.emplace_back(), ReadClaim(claim.elements));
  }
  return report;
}

Result<MapReport> AskClusterMap(const Arguments& arguments) {
  TRY(const Remote node, Remote::FromArguments(arguments));
  TRY(MapReport report, AskMap(node));
  if (report.cluster_id.empty()) {
    return Error(fmt::format("{} is in no cluster; see `holdfast cluster create --help`",
                             FormatHostPort(node.address)));
  }
  return report;
}

void AwaitAgreement(const Remote& node) {
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  const Result<MapReport> first = AskMap(node);
  if (!first.ok()) return;
  const auto lags = [&](const HostPort& member) {
    const Result<MapReport> theirs = AskMap(node.At(member));
    const Result<MapReport> ours = AskMap(node);
    return theirs.ok() && ours.ok() && !theirs->Agrees(*ours);
  };
  for (const ListedGroup& group : first->groups) {
    for (const HostPort& member : group.members) {
      while (lags(member)) {
        if (std::chrono::steady_clock::now() > deadline) {
          fmt::print("{} has not heard of it yet.\n", FormatHostPort(member));
          break;
        }
        std::this_thread::sleep_for(10ms);
      }
    }
  }
}

Result<SlotSet> ParseSlots(std::string_view text) {
  if (const std::optional<SlotSet> slots = SlotSet::Parse(text)) return *slots;
  return Error(fmt::format("'{}' is not a list such as 0-99,200 of slots below {}, without overlap",
                           text, kSlotCount));
}

std::string SlotCountText(const SlotSet& slots) { return CountText(slots.size(), "slot"); }

std::string BriefRanges(const SlotSet& slots) {
  constexpr size_t kShown = 4;
  const std::vector<SlotRange> ranges = slots.Ranges();
  std::string text;
  for (size_t i = 0; i < std::min(ranges.size(), kShown); ++i) {
    text += fmt::format("{}{}", i == 0 ? "" : ",", ranges[i].first);
    if (ranges[i].last != ranges[i].first) text += fmt::format("-{}", ranges[i].last);
  }
  if (ranges.size() > kShown) text += " and " + CountText(ranges.size() - kShown, "more range");
  return ranges.empty() ? "-" : text;
}

}  // namespace holdfast::cli
