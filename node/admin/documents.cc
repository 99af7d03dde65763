#include "node/admin/documents.h"

#include <array>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cmath>

#include "base/address.h"
#include "node/admin/history.h"
#include "node/admin/move_watch.h"
#include "node/command/dispatcher.h"
#include "node/config/live_settings.h"
#include "node/config/settings.h"
#include "node/config/version.h"
#include "node/engine/engine.h"
#include "node/features/cluster/cluster.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/diagnostics/reports/json_rows.h"
#include "node/features/replication/primary_changes.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;

std::string TextOf(const Address& address) {
  return Escaped(FormatHostPort({address.host, address.port}));
}

template <typename T>
value OrNull(const std::optional<T>& maybe) {
  return maybe ? value(*maybe) : value();
}

std::string_view NameOf(Role role) {
  constexpr std::array kNames = {"forming", "replica", "candidate", "primary"};
  return kNames[static_cast<size_t>(role)];
}

object Describe(const MemberStatus& member, const GroupStatus& group) {
  const bool primary = member.self ? group.role == Role::kPrimary : member.address == group.primary;
  return {{"id", member.id},
          {"address", TextOf(member.address)},
          {"role", primary ? "primary" : "replica"},
          {"kind", member.read_replica ? "read replica"
                   : member.damaged    ? "damaged"
                   : member.voter      ? "voter"
                                       : "learner"},
          {"self", member.self},
          {"reachable", member.reachable},
          {"lag",
           group.role == Role::kPrimary && !member.self ? value(LagOf(member, group)) : value()}};
}

object Describe(const GroupStatus& group) {
  return {{"id", group.group_id},
          {"term", group.term},
          {"commit_index", group.commit_index},
          {"applied_index", group.applied_index},
          {"primary", group.primary ? value(TextOf(*group.primary)) : value()},
          {"members", JsonRows(group.members, [&](const MemberStatus& member) {
             return Describe(member, group);
           })}};
}

object Describe(const SlotRange& range) { return {{"first", range.first}, {"last", range.last}}; }

object Describe(const SeenMove& move) {
  return {{"from", IdText(move.from)},
          {"to", IdText(move.to)},
          {"slots",
           JsonRows(move.slots.Ranges(), [](const SlotRange& range) { return Describe(range); })},
          {"phase", move.phase},
          {"running", move.running},
          {"keys", move.keys},
          {"total_keys", move.total_keys}};
}

object Describe(Cluster& cluster, const MoveWatch& moves) {
  const Cluster::View view = cluster.view();
  const auto describe_group = [&](const GroupInfo* group) {
    return object{{"id", IdText(group->id)},
                  {"self", group->id == view->self},
                  {"down", group->down},
                  {"slots", view->map.SlotsOf(group->id).size()},
                  {"members", JsonRows(group->nodes,
                                       [](const NodeInfo& node) { return TextOf(node.address); })}};
  };
  const auto describe_claim = [](const Claim& claim) {
    object row = Describe(claim.slots);
    row["group"] = IdText(claim.owner);
    return row;
  };
  return {{"groups", JsonRows(view->map.Members(), describe_group)},
          {"slots", JsonRows(view->map.claims(), describe_claim)},
          {"moves", JsonRows(moves.Latest(), [](const SeenMove& move) { return Describe(move); })}};
}

array DescribeShards(const Vitals& vitals, const History& history) {
  array shards;
  for (size_t i = 0; i < vitals.shards.size(); ++i) {
    const auto load =
        history.shard_loads().empty() ? History::ShardLoad() : history.shard_loads()[i];
    shards.push_back({{"keys", vitals.shards[i].keys},
                      {"memory", vitals.shards[i].memory},
                      {"load", load.cpu},
                      {"lookups_per_second", load.lookups_per_second}});
  }
  return shards;
}

}  // namespace

std::string StatusJson(const Diagnostics& diagnostics, const Vitals& vitals, const History& history,
                       const MoveWatch& moves) {
  Dispatcher& dispatcher = diagnostics.dispatcher();
  Engine& engine = dispatcher.engine();
  Cluster& cluster = diagnostics.sources().cluster;
  const GroupStatus& group = vitals.group;
  const std::string_view why_not = WhyNotReady(engine, group);
  size_t keys = 0;
  for (const Vitals::OfShard& shard : vitals.shards) keys += shard.keys;
  const std::vector<int64_t> forecast = ExpiryForecast(diagnostics.expiries(), 60'000, 60);
  const auto describe_change = [](const PrimaryChanges::Change& change) {
    return object{{"time_ms", change.unix_ms},
                  {"term", change.term},
                  {"primary", TextOf(change.primary)},
                  {"former", change.former ? value(TextOf(*change.former)) : value()},
                  {"gap_ms", change.gap_ms}};
  };
  object status{{"version", Version()},
                {"id", group.node_id},
                {"role", NameOf(group.role)},
                {"ready", why_not.empty()},
                {"not_ready_because", why_not.empty() ? value() : value(why_not)},
                {"busy", dispatcher.availability().busy()},
                {"disk_ok", group.disk_ok},
                {"uptime_seconds", diagnostics.traffic().uptime_seconds()},
                {"keys", keys},
                {"clients", dispatcher.clients().All().size()}};
  for (FeatureReport* report : diagnostics.untitled_reports()) report->AddStatus(status);
  for (FeatureReport* report : diagnostics.titled_reports()) report->AddStatus(status);
  status.insert({{"memory", engine.memory().used()},
                 {"maxmemory", engine.settings().Get()->maxmemory},
                 {"group", Describe(group)},
                 {"cluster", cluster.enabled() ? value(Describe(cluster, moves)) : value()},
                 {"shards", DescribeShards(vitals, history)},
                 {"expiries_by_minute", array(forecast.begin(), forecast.end())},
                 {"primary_changes",
                  JsonRows(diagnostics.sources().primary_changes.Latest(), describe_change)}});
  return boost::json::serialize(status);
}

std::string HistoryJson(const History& history) {
  return boost::json::serialize(JsonRows(history.points(), [](const History::Point& point) {
    return object{{"time_ms", point.unix_ms},
                  {"commands_per_second", std::llround(point.commands_per_second)},
                  {"p50_us", OrNull(point.p50_us)},
                  {"p99_us", OrNull(point.p99_us)},
                  {"hit_rate", OrNull(point.hit_rate)},
                  {"memory", point.memory},
                  {"resident", point.resident},
                  {"lag", point.lag}};
  }));
}

}  // namespace holdfast
