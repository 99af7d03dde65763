#include "node/features/cluster/membership/map_upkeep.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/address.h"
#include "node/config/live_settings.h"
#include "node/engine/engine.h"
#include "node/features/cluster/membership/forming.h"
#include "node/features/cluster/record/own_group.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr auto kFormingPeriodPerNode = 20ms;
constexpr auto kPeriod = 1s;

// Under a new ID, so that no plan or map that names the old one can give it slots again.
ClusterRecord Left() { return {.self = RandomId(), .owned = {}, .map = {}}; }

// The record with `heard` merged in, and with what follows from that for the group itself.
ClusterRecord Reconciled(ClusterRecord record, const SlotMap& heard, uint64_t replica_group) {
  record.map.Merge(heard);
  const SlotSet named = record.map.SlotsOf(record.self);
  record.owned &= named;
  const GroupInfo& own = *record.map.Find(record.self);
  const bool recovered = record.replica_group != replica_group;
  if (recovered || (own.removed && own.generation == record.generation && !record.owned.empty())) {
    record.generation = std::max(record.generation, own.generation) + 1;
    record.replica_group = replica_group;
  }
  const bool superseded = own.generation > record.generation;
  const bool removed = own.removed && own.generation == record.generation;
  return superseded || (removed && named.empty() && !record.moving) ? Left() : record;
}

}  // namespace

MapUpkeep::MapUpkeep(Engine& engine, ClusterState& cluster, Bus& bus, Forming& forming)
    : engine_(engine), cluster_(cluster), bus_(bus), forming_(forming) {
  cluster.Observe(*this);
  bus.Serve(Topic::kGossip, [&cluster](GroupId, std::string_view bytes) -> Result<std::string> {
    TRY(const GossipMessage request, GossipMessage::Decode(bytes));
    cluster.Learn(request.news);
    return AnswerGossip(request, *cluster.map()).Encode();
  });
}

void MapUpkeep::Start() {
  worker_.Start("cluster", 0s, [this] { Round(); });
}

void MapUpkeep::Stop() {
  worker_.Stop();
  for (const auto& lane : lanes_) lane->worker.Stop();
}

void MapUpkeep::ViewChanged() {
  worker_.Notify();
  const std::lock_guard lock(mutex_);
  for (const auto& lane : lanes_) lane->worker.Notify();
}

void MapUpkeep::Round() {
  const ClusterState::View view = cluster_.view();
  const std::shared_ptr<const GroupStatus> status = cluster_.group_status();
  const bool primary = status->role == Role::kPrimary;
  if (view->cluster == 0) {
    const auto listed = static_cast<int>(engine_.settings().Get()->cluster_nodes.size());
    const bool forming = primary && view->self == 0 && listed != 0;
    if (forming) forming_.Attempt();
    return worker_.Sleep(forming ? kFormingPeriodPerNode * std::max(listed, 5) : kPeriod);
  }
  OpenLanes(view->map);
  const uint64_t replica_group = ParseId(status->group_id).value_or(0);
  if (primary && view->replica_group == replica_group) {
    SlotMap news;
    news.Describe(DescribeOwnGroup(*view, *status));
    cluster_.Learn(news);
  }
  if (const ClusterState::View now = cluster_.view(); primary && now != logged_) {
    if (cluster_.Commit([&](Work& work) { return Record(work, replica_group); }).ok())
      logged_ = now;
  }
  if (!primary) logged_ = nullptr;
  worker_.Sleep(kPeriod);
}

Status MapUpkeep::Record(Work& work, uint64_t replica_group) {
  const ClusterRecord former = cluster_.record(work);
  const ClusterState::View view = cluster_.view();
  if (former.cluster == 0 || former.cluster != view->cluster) return Ok();
  TRY(cluster_.Store(work, Reconciled(former, view->map, replica_group)));
  const ClusterRecord& record = cluster_.record(work);
  if (const SlotSet lost = former.owned - record.owned; !lost.empty()) {
    LogWarning(fmt::format("Slots {} have had another owner since this group's data was written",
                           lost.Text()));
  }
  if (record.cluster == 0) LogNotice(fmt::format("Left the cluster {}", IdText(former.cluster)));
  return Ok();
}

void MapUpkeep::OpenLanes(const SlotMap& map) {
  const std::lock_guard lock(mutex_);
  while (lanes_.size() < GossipLane::CountFor(map)) {
    Lane& lane = *lanes_.emplace_back(std::make_unique<Lane>(lanes_.size()));
    lane.worker.Start("gossip", 0s, [this, &lane] { Travel(lane); });
  }
}

void MapUpkeep::Travel(Lane& lane) {
  const ClusterState::View view = cluster_.view();
  const std::shared_ptr<const GroupStatus> status = cluster_.group_status();
  if (view->cluster == 0 || status->link_up) return lane.worker.Sleep(GossipLane::kComparePeriod);
  const std::optional<GossipLane::Exchange> exchange =
      lane.gossip.Next({view, &view->map}, view->self, BootTime());
  if (!exchange) return lane.worker.Sleep(lane.gossip.due() - BootTime());
  const Result<GossipMessage> answer = bus_.Tell(exchange->to, exchange->request);
  if (answer.ok()) return lane.gossip.Answered(*answer, BootTime());
  const std::optional<GroupInfo> down = lane.gossip.Failed(BootTime());
  // A node that has lost its own group is more likely the one that is cut off.
  if (!down || !engine_.leading() || worker_.stopping()) return;
  LogWarning(fmt::format("Group {} is down: {}", IdText(down->id), answer.status().message()));
  SlotMap news;
  news.Describe(*down);
  cluster_.Learn(news);
}

}  // namespace holdfast
