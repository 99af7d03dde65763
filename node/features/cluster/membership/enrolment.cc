#include "node/features/cluster/membership/enrolment.h"

#include <fmt/core.h>

#include "base/address.h"
#include "base/reply_error.h"
#include "base/sockets.h"
#include "node/config/live_settings.h"
#include "node/config/setting_values.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "node/features/cluster/record/own_group.h"
#include "node/logging/log.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr auto kMeetTimeout = 3s;
constexpr std::string_view kBinding = "binding";

// Those that have keys or locks. The work has every shard.
SlotSet SlotsInUse(Work& work) {
  SlotSet slots;
  for (uint16_t slot = 0; slot < kSlotCount; ++slot) {
    const Keyspace& keyspace = work.KeyspaceOf(Key(0, {}, slot));
    if (keyspace.InSlot(0, slot).keys != 0 || keyspace.InSlot(kLockDb, slot).keys != 0) {
      slots.Add(slot);
    }
  }
  return slots;
}

Status InAnotherCluster(uint64_t cluster) {
  return Error(fmt::format("this node is in another cluster, {}", IdText(cluster)));
}

SlotMap Removal(GroupInfo group) {
  group.removed = true;
  SlotMap news;
  news.Describe(group);
  return news;
}

void WarnOfWipedGroup(const SlotMap& map, const GroupInfo& own) {
  for (const GroupInfo* other : map.Members()) {
    const bool same_place = std::ranges::any_of(
        other->nodes, [&](const NodeInfo& node) { return node.address == own.primary().address; });
    if (other->id == own.id || !same_place || map.SlotsOf(other->id).empty()) continue;
    LogWarning(
        fmt::format("Group {0} was at this address, and its slots stay down. If its data is gone "
                    "for good, send this node HOLDFAST CLUSTER-TAKE-OVER {0}",
                    IdText(other->id)));
  }
}

}  // namespace

Enrolment::Enrolment(Engine& engine, GroupHandle& group, ClusterState& cluster, Bus& bus)
    : engine_(engine), group_(group), cluster_(cluster), bus_(bus) {
  bus.Serve(Topic::kIntroduce, [this](GroupId, std::string_view asked) -> Result<std::string> {
    TRY(const Introduction own, Introduce(asked == kBinding));
    return own.Encode();
  });
}

void Enrolment::Post(std::function<Status()> operation, OperationQueue::Done done) {
  operations_.Post([operation = std::move(operation)](const auto&) { return operation(); },
                   [done = std::move(done)](const Status& outcome) { done(AsReply(outcome)); });
}

Result<Introduction> Enrolment::Meet(const Address& node, bool binding) {
  const Result<std::string> answer = bus_.AskStranger(node, binding ? kBinding : "", kMeetTimeout);
  if (answer.ok()) return Introduction::Decode(*answer);
  return Error(fmt::format("cannot ask {}: {}", AddressText(node), answer.status().message()));
}

Result<Introduction> Enrolment::Introduce(bool binding) {
  Introduction own;
  std::unique_lock lock(entering_, std::defer_lock);
  if (binding) {
    if (!lock.try_lock()) return Error("it is entering a cluster");
    TRY(cluster_.Commit([&](Work& work) {
      own.has_keys = !SlotsInUse(work).empty();
      return Ok();
    }));
    const auto settings = engine_.settings().Get();
    own.listed =
        fmt::format("{} {}", settings->cluster_group_size, FormatPeerList(settings->cluster_nodes));
  }
  const ClusterState::View view = cluster_.view();
  const GroupStatus status = group_->status();
  own.group = OwnGroupId(*view, status);
  own.cluster = view->cluster;
  own.map = view->map;
  own.moving = view->moving;
  if (view->cluster == 0 && status.role == Role::kPrimary) {
    own.map.Describe(DescribeOwnGroup(*view, status));
  }
  return own;
}

Status Enrolment::Enter(uint64_t cluster, const SlotMap& map, bool check_only) {
  const GroupStatus status = group_->status();
  if (status.role != Role::kPrimary) return Error("this node is not the primary");
  return cluster_.Commit([&](Work& work) -> Status {
    ClusterRecord record = cluster_.record(work);
    if (record.cluster != 0)
      return record.cluster == cluster ? Ok() : InAnotherCluster(record.cluster);
    record.cluster = cluster;
    record.self = OwnGroupId(record, status);
    record.replica_group = ParseId(status.group_id).value_or(0);
    record.map = map;
    // An ID enters a cluster once, so what the founding gave it, it cannot have given up since.
    for (const Claim& claim : map.claims()) {
      if (claim.owner == record.self && claim.epoch == kFoundingEpoch)
        record.owned.Add(claim.slots);
    }
    if (const SlotSet strays = SlotsInUse(work) - record.owned; !strays.empty()) {
      return Error(fmt::format("this group has keys or locks in slot {}, which it would not own",
                               *strays.begin()));
    }
    if (check_only) return Ok();
    const GroupInfo own = DescribeOwnGroup(record, status);
    record.map.Describe(own);
    TRY(cluster_.Store(work, record));
    LogNotice(fmt::format("Entered the cluster {} as group {}, with {} slots", IdText(cluster),
                          IdText(record.self), record.owned.size()));
    WarnOfWipedGroup(map, own);
    return Ok();
  });
}

Result<bool> Enrolment::EnterIfMet(const std::function<Result<Introduction>()>& meet) {
  const std::lock_guard lock(entering_);
  TRY(const Introduction met, meet());
  if (met.cluster == 0) return false;
  TRY(Enter(met.cluster, met.map, false));
  return true;
}

Status Enrolment::Found(const FoundingPlan& plan, bool check_only) {
  const std::lock_guard lock(entering_);
  const GroupId own = OwnGroupId(*cluster_.view(), group_->status());
  if (plan.map.Find(own) == nullptr) {
    return Error(fmt::format("the plan does not name this node's group, {}", IdText(own)));
  }
  if (check_only) {
    for (const GroupInfo* other : plan.map.Members()) {
      if (other->id != own) TRY(Meet(other->primary().address, false));
    }
  }
  return Enter(plan.cluster, plan.map, check_only);
}

Status Enrolment::Join(const Address& seed) {
  const std::lock_guard lock(entering_);
  TRY(Introduction met, Meet(seed, false));
  if (met.cluster == 0) return Error(fmt::format("{} is in no cluster", AddressText(seed)));
  const GroupId own = OwnGroupId(*cluster_.view(), group_->status());
  // For DescribeOwnGroup, in case this node has no better idea of its address.
  if (const Result<std::string> ip = LocalIpToward(seed); ip.ok()) {
    met.map.Describe(
        {.id = own, .nodes = {{.id = own, .address = {*ip, MainPort(*engine_.settings().Get())}}}});
  }
  TRY(Enter(met.cluster, met.map, false));
  // So that the seed knows of this group by the time that the operator asks. Gossip goes on trying.
  static_cast<void>(bus_.Tell(met.group, {.whole = true, .news = *cluster_.map()}));
  return Ok();
}

Status Enrolment::Forget(GroupId id) {
  const ClusterState::View view = cluster_.view();
  if (view->cluster == 0) return view->self != 0 ? Ok() : Error("this node is in no cluster");
  const GroupInfo* group = view->map.Find(id);
  if (group == nullptr) return Error(fmt::format("the cluster has no group {}", IdText(id)));
  if (const size_t owned = view->map.SlotsOf(id).size(); owned != 0) {
    return Error(fmt::format("group {} still owns {} slots: move them first", IdText(id), owned));
  }
  // It need not be alive, but if it is, it knows best.
  const Result<Introduction> met = Meet(group->primary().address, false);
  if (met.ok() && met->group == id && (met->moving || !met->map.SlotsOf(id).empty())) {
    return Error(fmt::format("group {} is in a slot move: wait for it, or cancel it", IdText(id)));
  }
  const GossipMessage removal{.news = Removal(*group)};
  if (id != view->self) {
    TRY(cluster_.Commit([&](Work& work) {
      ClusterRecord record = cluster_.record(work);
      record.map.Merge(view->map);
      record.map.Merge(removal.news);
      return cluster_.Store(work, std::move(record));
    }));
    // This spares it finding out.
    static_cast<void>(bus_.Tell(id, removal));
    return Ok();
  }
  // This group falls silent once it has left, so another has to pass the word.
  for (const GroupInfo* other : view->map.Members()) {
    if (other->id == id || !bus_.Tell(other->id, removal).ok()) continue;
    cluster_.Learn(removal.news);
    return Ok();
  }
  // It may have heard of its removal, and even left, while it was asking.
  const ClusterState::View now = cluster_.view();
  if (now->self != id || now->map.Find(id)->removed) return Ok();
  return Error("no other group answers");
}

Status Enrolment::CheckGone(const GroupInfo& lost, bool force) {
  size_t wiped = 0;
  for (const NodeInfo& node : lost.nodes) {
    const Result<Introduction> met = Meet(node.address, false);
    if (met.ok() && met->group == lost.id) {
      return Error(fmt::format("{} still has the group's data: see `holdfast recover`",
                               AddressText(node.address)));
    }
    wiped += met.ok() ? 1 : 0;
  }
  if (force || wiped > lost.nodes.size() / 2) return Ok();
  return Error(
      "the group's nodes do not answer, so it may be serving its slots out of sight: add FORCE if "
      "they are gone for good");
}

// It also ends a move to or from the lost group, which could not end otherwise. Commands for those
// slots wait until what is left of their keys has been cleared away.
Status Enrolment::TakeOver(GroupId lost, bool force) {
  const ClusterState::View view = cluster_.view();
  const GroupInfo* group = view->map.Find(lost);
  if (group == nullptr) return Error(fmt::format("the cluster has no group {}", IdText(lost)));
  if (lost == view->self) return Error("that is this node's own group");
  if (group->removed && view->map.SlotsOf(lost).empty()) return Ok();
  TRY(CheckGone(*group, force));
  // Any group may have been given some of the slots, or have taken them over already.
  for (const GroupInfo* other : view->map.Members()) {
    if (other->id == lost || other->id == view->self) continue;
    const Result<GossipMessage> told =
        bus_.Tell(other->id, {.whole = true, .news = *cluster_.map()});
    if (!told.ok() && !CheckGone(*other, force).ok()) return told.status();
  }
  return cluster_.Commit([&](Work& work) {
    ClusterRecord record = cluster_.record(work);
    record.map.Merge(*cluster_.map());
    const SlotSet slots = record.map.SlotsOf(lost);
    // Above a give-up that the lost group committed and told nobody of.
    record.map.Assign(slots, record.self, record.map.NextEpoch() + 1);
    record.map.Merge(Removal(*record.map.Find(lost)));
    record.owned |= slots;
    LogWarning(fmt::format("Taking over {} slots of group {}, without their keys", slots.size(),
                           IdText(lost)));
    return cluster_.Store(work, std::move(record));
  });
}

}  // namespace holdfast
