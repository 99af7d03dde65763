#include "node/features/cluster/membership/forming.h"

#include <fmt/core.h>

#include "base/address.h"
#include "base/worker.h"
#include "node/config/live_settings.h"
#include "node/features/cluster/record/own_group.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

// Nodes that start together pass through most troubles.
constexpr auto kComplainAfter = 3s;

}  // namespace

void Forming::Attempt() {
  const Status formed = TryToForm();
  if (formed.message() != complaint_) {
    complaint_ = formed.message();
    complain_at_ = BootTime() + kComplainAfter;
  } else if (!formed.ok() && BootTime() > complain_at_) {
    LogWarning("Waiting for a cluster: " + complaint_);
    complain_at_ = std::chrono::nanoseconds::max();
  }
}

// The answer of a node that is in a cluster, or else that of the primary.
Result<Introduction> Forming::MeetGroup(const std::vector<Address>& nodes, bool binding) {
  Status why = Error(fmt::format("the group of {} has no primary", AddressText(nodes.front())));
  for (const Address& node : nodes) {
    Result<Introduction> met = enrolment_.Meet(node, false);
    if (!met.ok()) why = met.status();
    if (!met.ok() || met->map.empty()) continue;
    return binding && met->cluster == 0 ? enrolment_.Meet(node, true) : std::move(met);
  }
  return why;
}

Status Forming::TryToForm() {
  const std::vector<std::vector<Address>> groups = ListedGroups(*settings_.Get());
  const GroupId own = OwnGroupId(*cluster_.view(), group_->status());
  bool first = false;
  Status why = Error("the first listed group has yet to found it");
  for (const std::vector<Address>& nodes : groups) {
    const Result<Introduction> met = MeetGroup(nodes, false);
    if (!met.ok()) why = met.status();
    if (!met.ok()) continue;
    if (met->group == own && &nodes == &groups.front()) first = true;
    if (met->cluster == 0) continue;
    TRY(const bool entered, enrolment_.EnterIfMet([&] { return MeetGroup(nodes, false); }));
    if (entered) return Ok();
  }
  return first ? FoundListed(groups) : why;
}

Status Forming::FoundListed(const std::vector<std::vector<Address>>& groups) {
  TRY(const Introduction own, enrolment_.Introduce(true));
  // A standalone server's data keeps all the slots, for a rebalance to spread.
  std::vector<SlotSet> shares = EvenShares(own.has_keys ? 1 : groups.size());
  shares.resize(groups.size());
  std::vector<Founder> founders;
  for (const std::vector<Address>& nodes : groups) {
    TRY(const Introduction met, founders.empty() ? own : MeetGroup(nodes, true));
    const std::string name = AddressText(nodes.front());
    const GroupInfo* group = met.map.Find(met.group);
    if (met.cluster != 0 || group == nullptr) return Error(fmt::format("{} has changed", name));
    if (met.listed != own.listed) {
      return Error(fmt::format("{} has other cluster-nodes, or another group size", name));
    }
    if (met.has_keys && !founders.empty()) {
      return Error(fmt::format("{} has keys, which only the first listed group may", name));
    }
    founders.push_back({*group, shares[founders.size()]});
  }
  TRY(const FoundingPlan plan, PlanFounding(founders));
  return enrolment_.Found(plan, false);
}

}  // namespace holdfast
