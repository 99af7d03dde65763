// How an operator changes which groups make up a cluster.
#include <fmt/core.h>

#include "base/address.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "node/features/cluster/in_cluster.h"
#include "node/features/cluster/membership/enrolment.h"
#include "node/features/cluster/record/own_group.h"
#include "node/features/group_requests.h"

namespace holdfast {
namespace {

std::string IdOrNothing(uint64_t id) { return id == 0 ? "" : IdText(id); }

Result<GroupId> GroupAt(const Call& call, size_t at) {
  if (const std::optional<GroupId> id = ParseId(call.Arg(at))) return *id;
  return Error("ERR a group's ID is 16 hex digits, or the 40 of CLUSTER MYSHARDID");
}

void AddGroup(Reply& reply, const SlotMap& map, const GroupInfo& group) {
  reply.Map(6);
  AddField(reply, "id", IdText(group.id));
  AddField(reply, "primary", group.down ? "" : AddressText(group.primary().address));
  AddField(reply, "term", group.term);
  AddField(reply, "down", group.down);
  AddField(reply, "slots", map.SlotsOf(group.id).Text());
  reply.Bulk("members");
  reply.Array(group.nodes.size());
  for (const NodeInfo& node : group.nodes) reply.Bulk(AddressText(node.address));
}

// HOLDFAST CLUSTER-MAP
Status ReportMap(Call& call, Cluster& cluster) {
  const Cluster::View view = cluster.view();
  const std::vector<const GroupInfo*> groups = view->map.Members();
  Reply& reply = call.reply();
  reply.Map(6);
  AddField(reply, "cluster", IdOrNothing(view->cluster));
  AddField(reply, "group", IdOrNothing(OwnGroupId(*view, cluster.group().status())));
  AddField(reply, "state", view->cluster != 0 ? "ok" : "unassigned");
  AddField(reply, "owned", view->owned.Text());
  reply.Bulk("groups");
  reply.Array(groups.size());
  for (const GroupInfo* group : groups) AddGroup(reply, view->map, *group);
  reply.Bulk("claims");
  reply.Array(view->map.claims().size());
  for (const Claim& claim : view->map.claims()) {
    reply.Array(4);
    reply.Integer(claim.slots.first);
    reply.Integer(claim.slots.last);
    reply.Bulk(IdText(claim.owner));
    reply.Integer(static_cast<int64_t>(claim.epoch));
  }
  return Ok();
}

Status Enrol(Call& call, Cluster& cluster, std::function<Status(Enrolment&)> operation) {
  if (!call.work().engine().leading()) return ReadOnlyError();
  Enrolment& enrolment = cluster.enrolment();
  enrolment.Post([&enrolment, operation = std::move(operation)] { return operation(enrolment); },
                 AnswerLater(call));
  return Ok();
}

Result<Founder> FounderAt(const Call& call, size_t at) {
  TRY(const GroupId id, GroupAt(call, at));
  TRY(Address address, ParseNodeAddress(call.Arg(at + 1)));
  const std::string_view ranges = call.Arg(at + 2);
  const std::optional<SlotSet> slots = ranges.empty() ? SlotSet() : SlotSet::Parse(ranges);
  if (!slots)
    return Error("ERR slots are ranges from 0 to 16383 that do not overlap, as in 0-99,200");
  // The node stands in until the group describes itself.
  return Founder{{.id = id, .nodes = {{.id = id, .address = std::move(address)}}}, *slots};
}

// HOLDFAST CLUSTER-FOUND [CHECK] group host:port slots [group host:port slots ...]
Status Found(Call& call, Cluster& cluster) {
  const bool check_only = call.ArgIs(2, "check");
  const size_t first = check_only ? 3 : 2;
  if ((call.ArgCount() - first) % 3 != 0) return SyntaxError();
  if ((call.ArgCount() - first) / 3 > kMaxGroups) {
    return Error(fmt::format("ERR a cluster has at most {} groups", kMaxGroups));
  }
  std::vector<Founder> founders;
  for (size_t at = first; at < call.ArgCount(); at += 3) {
    TRY(Founder founder, FounderAt(call, at));
    founders.push_back(std::move(founder));
  }
  const Result<FoundingPlan> plan = PlanFounding(founders);
  if (!plan.ok()) return Error(fmt::format("ERR {}", plan.status().message()));
  return Enrol(call, cluster, [=](Enrolment& own) { return own.Found(*plan, check_only); });
}

// HOLDFAST CLUSTER-JOIN host:port
Status Join(Call& call, Cluster& cluster) {
  TRY(const Address seed, ParseNodeAddress(call.Arg(2)));
  return Enrol(call, cluster, [=](Enrolment& own) { return own.Join(seed); });
}

// HOLDFAST CLUSTER-FORGET group
Status Forget(Call& call, Cluster& cluster) {
  TRY(const GroupId id, GroupAt(call, 2));
  return Enrol(call, cluster, [=](Enrolment& own) { return own.Forget(id); });
}

// HOLDFAST CLUSTER-TAKE-OVER group [FORCE]
Status TakeOver(Call& call, Cluster& cluster) {
  TRY(const GroupId id, GroupAt(call, 2));
  const bool force = call.ArgCount() == 4 && call.ArgIs(3, "force");
  if (call.ArgCount() > 3 && !force) return SyntaxError();
  return Enrol(call, cluster, [=](Enrolment& own) { return own.TakeOver(id, force); });
}

Status MovesWholeSlots(Call& /*call*/, Cluster& /*cluster*/) {
  return Error(
      "ERR Holdfast moves whole slots by itself: use `holdfast cluster move` or `holdfast cluster "
      "rebalance`, or CLUSTER MOVESLOTS");
}

Status JoinsWholeGroups(Call& /*call*/, Cluster& /*cluster*/) {
  return Error(
      "ERR A Holdfast cluster is made of whole replica groups: use `holdfast cluster create`, "
      "`add-group` or `remove-group`, and `holdfast member` within a group");
}

Status Migrate(Call& /*call*/) {
  return Error(
      "ERR MIGRATE is not supported: move slots with `holdfast cluster move`, and single keys with "
      "DUMP and RESTORE");
}

// With KEYS, the one key is left empty.
void FindMigratedKeys(Args args, KeyList& keys) {
  uint32_t at = 6;
  while (at < args.size() && !IsWord(args[at], "keys")) {
    at += IsWord(args[at], "auth") ? 2 : IsWord(args[at], "auth2") ? 3 : 1;
  }
  if (at >= args.size()) return;
  keys.positions.clear();
  while (args[3].empty() && ++at < args.size()) keys.positions.push_back(at);
}

constexpr KeySearch kMigratedKeys[] = {{KeyAccess::kReadsAndRemoves, "KEYS", -2, -1}};

constexpr Family kFamily = Family::kCluster;

constexpr Command Replaced(std::string_view name, int arity, Status (*run)(Call&),
                           uint32_t flags = 0) {
  return {.name = name,
          .run = run,
          .arity = arity,
          .flags = kAdmin | kDangerous | kWhileStale | flags,
          .family = kFamily,
          .summary = "Returns an error that names the `holdfast cluster` command to use.",
          .differs = "Not supported."};
}

constexpr Command kCommands[] = {
    {.name = "holdfast|cluster-map",
     .run = InCluster<ReportMap>,
     .arity = 2,
     .flags = kDangerous | kNoScript | kWhileLoading | kWhileStale | kWhileBusy,
     .family = kFamily,
     .summary = "Reports the cluster's groups, and each slot's owner and epoch."},
    {.name = "holdfast|cluster-found",
     .run = InCluster<Found>,
     .arity = -5,
     .flags = kOperatorFlags,
     .family = kFamily,
     .syntax = "[CHECK] group host:port slots [group host:port slots ...]",
     .summary = "Makes the primary's group part of a new cluster. Each group gets the same plan."},
    {.name = "holdfast|cluster-join",
     .run = InCluster<Join>,
     .arity = 3,
     .flags = kOperatorFlags,
     .family = kFamily,
     .syntax = "host:port",
     .summary = "Adds the primary's empty group, without slots, to that node's cluster."},
    {.name = "holdfast|cluster-forget",
     .run = InCluster<Forget>,
     .arity = 3,
     .flags = kOperatorFlags,
     .family = kFamily,
     .syntax = "group",
     .summary = "Removes a group that owns no slots from the cluster."},
    {.name = "holdfast|cluster-take-over",
     .run = InCluster<TakeOver>,
     .arity = -3,
     .flags = kOperatorFlags,
     .family = kFamily,
     .syntax = "group [FORCE]",
     .summary = "Gives the primary's group the slots of a group whose data is lost, empty."},
    Replaced("cluster|addslots", -3, InCluster<MovesWholeSlots>),
    Replaced("cluster|addslotsrange", -4, InCluster<MovesWholeSlots>),
    Replaced("cluster|delslots", -3, InCluster<MovesWholeSlots>),
    Replaced("cluster|delslotsrange", -4, InCluster<MovesWholeSlots>),
    Replaced("cluster|flushslots", 2, InCluster<MovesWholeSlots>),
    Replaced("cluster|setslot", -4, InCluster<MovesWholeSlots>),
    Replaced("cluster|migration", -4, InCluster<MovesWholeSlots>),
    Replaced("cluster|bumpepoch", 2, InCluster<MovesWholeSlots>),
    Replaced("cluster|set-config-epoch", 3, InCluster<JoinsWholeGroups>),
    Replaced("cluster|meet", -4, InCluster<JoinsWholeGroups>),
    Replaced("cluster|forget", 3, InCluster<JoinsWholeGroups>),
    Replaced("cluster|replicate", 3, InCluster<JoinsWholeGroups>),
    Replaced("cluster|reset", -2, InCluster<JoinsWholeGroups>, kNoScript),
    {.name = "migrate",
     .run = Migrate,
     .arity = -6,
     .flags = kWrite | kDangerous,
     .family = Family::kKeyspace,
     .keys = {.first = 3, .last = 3, .find = FindMigratedKeys, .searches = kMigratedKeys},
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kReadsAndRemoves,
     .summary = "Returns an error that names the ways to move slots and keys.",
     .differs = "Not supported."},
};

}  // namespace

std::span<const Command> EnrolmentCommands() { return kCommands; }

}  // namespace holdfast
