#include "node/admin/documents.h"

#include <array>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cmath>

#include "base/address.h"
#include "node/features/acl/user.h"
#include "node/admin/history.h"
#include "node/features/locks/lock_survey.h"
#include "node/admin/move_watch.h"
#include "node/command/client_registry.h"
#include "node/features/cluster/cluster.h"
#include "node/command/command_table.h"
#include "node/features/replication/primary_changes.h"
#include "node/features/diagnostics/slow_log.h"
#include "node/features/diagnostics/traffic.h"
#include "node/features/locks/lock_table.h"
#include "node/logging/log.h"
#include "node/engine/engine.h"
#include "node/features/diagnostics/trouble.h"
#include "node/config/version.h"

namespace holdfast {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;

constexpr size_t kMaxRows = 20;

std::string TextOf(const Address& address) {
  return Escaped(FormatHostPort({address.host, address.port}));
}

template <typename T>
value OrNull(const std::optional<T>& maybe) {
  return maybe ? value(*maybe) : value();
}

// What `describe` makes of each of the first `limit` items.
array Rows(const auto& items, const auto& describe, size_t limit = SIZE_MAX) {
  array rows;
  for (const auto& item : items) {
    if (rows.size() == limit) break;
    rows.emplace_back(describe(item));
  }
  return rows;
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
          {"members", Rows(group.members,
                           [&](const MemberStatus& member) { return Describe(member, group); })}};
}

object Describe(const SlotRange& range) { return {{"first", range.first}, {"last", range.last}}; }

object Describe(const SeenMove& move) {
  return {
      {"from", IdText(move.from)},
      {"to", IdText(move.to)},
      {"slots", Rows(move.slots.Ranges(), [](const SlotRange& range) { return Describe(range); })},
      {"phase", move.phase},
      {"running", move.running},
      {"keys", move.keys},
      {"total_keys", move.total_keys}};
}

object Describe(Cluster& cluster, const MoveWatch& moves) {
  const Cluster::View view = cluster.view();
  const auto describe_group = [&](const GroupInfo* group) {
    return object{
        {"id", IdText(group->id)},
        {"self", group->id == view->self},
        {"down", group->down},
        {"slots", view->map.SlotsOf(group->id).size()},
        {"members", Rows(group->nodes, [](const NodeInfo& node) { return TextOf(node.address); })}};
  };
  const auto describe_claim = [](const Claim& claim) {
    object row = Describe(claim.slots);
    row["group"] = IdText(claim.owner);
    return row;
  };
  return {{"groups", Rows(view->map.Members(), describe_group)},
          {"slots", Rows(view->map.claims(), describe_claim)},
          {"moves", Rows(moves.Latest(), [](const SeenMove& move) { return Describe(move); })}};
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

object Describe(const NamedKey& key, const std::optional<KeySize>& size) {
  object row{{"key", Escaped(key.Shown())}, {"db", key.db}};
  if (size) {
    row.insert(
        {{"type", TypeName(size->type)}, {"length", size->length}, {"memory", size->memory}});
  }
  return row;
}

object Describe(const HotKey& hot, const Settings& settings) {
  object row = Describe(hot.key, std::nullopt);
  row.insert({{"requests_per_second", std::llround(hot.per_second)},
              {"write_percent", std::llround(100 * hot.write_share)},
              {"hot", hot.IsHot(settings)}});
  return row;
}

object Describe(const SlowLog::Entry& entry, const User& user) {
  object row =
      entry.key && entry.key->VisibleTo(user) ? Describe(*entry.key, entry.key_size) : object();
  row.insert({{"time", entry.unix_s}, {"microseconds", entry.us}, {"command", entry.command}});
  return row;
}

object Describe(const HeldLock& lock) {
  // A token may pass 2^53, which JavaScript would round.
  return {{"name", Escaped(lock.name)},   {"shared", lock.shared},
          {"holders", lock.holders},      {"waiters", lock.waiters},
          {"owner", Escaped(lock.owner)}, {"token", std::to_string(lock.token)},
          {"ttl_ms", lock.ttl_ms}};
}

}  // namespace

std::string StatusJson(Node& node, const Vitals& vitals, const History& history,
                       const MoveWatch& moves) {
  const GroupStatus& group = vitals.group;
  const std::string_view why_not = WhyNotReady(node, group);
  size_t keys = 0;
  for (const Vitals::OfShard& shard : vitals.shards) keys += shard.keys;
  const std::vector<int64_t> forecast = node.trouble().Forecast(60'000, 60);
  const auto describe_change = [](const PrimaryChanges::Change& change) {
    return object{{"time_ms", change.unix_ms},
                  {"term", change.term},
                  {"primary", TextOf(change.primary)},
                  {"former", change.former ? value(TextOf(*change.former)) : value()},
                  {"gap_ms", change.gap_ms}};
  };
  return boost::json::serialize(object{
      {"version", Version()},
      {"id", group.node_id},
      {"role", NameOf(group.role)},
      {"ready", why_not.empty()},
      {"not_ready_because", why_not.empty() ? value() : value(why_not)},
      {"busy", node.busy()},
      {"disk_ok", group.disk_ok},
      {"uptime_seconds", node.traffic().uptime_seconds()},
      {"keys", keys},
      {"clients", node.clients().All().size()},
      {"locks", CountLocks(node).locks},
      {"memory", node.memory().used()},
      {"maxmemory", node.settings()->maxmemory},
      {"group", Describe(group)},
      {"cluster", node.cluster() == nullptr ? value() : value(Describe(*node.cluster(), moves))},
      {"shards", DescribeShards(vitals, history)},
      {"expiries_by_minute", array(forecast.begin(), forecast.end())},
      {"primary_changes", Rows(node.primary_changes().Latest(), describe_change)}});
}

std::string HistoryJson(const History& history) {
  return boost::json::serialize(Rows(history.points(), [](const History::Point& point) {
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

std::string KeysJson(Node& node, const std::shared_ptr<const User>& user, LockSurvey& locks) {
  const auto may_run = [&](std::string_view name) {
    return !user->Check(*node.commands().FindByName(name), {&name, 1});
  };
  const auto settings = node.settings();
  object document{{"user", Escaped(user->name)}};
  if (may_run("holdfast|hotkeys")) {
    document["hot"] = Rows(
        node.trouble().Hottest(user.get()),
        [&](const HotKey& hot) { return Describe(hot, *settings); }, kMaxRows);
  }
  if (may_run("holdfast|bigkeys")) {
    document["big"] = Rows(
        node.trouble().Biggest(user.get()).keys,
        [](const BigKey& big) { return Describe(big.key, big.size); }, kMaxRows);
  }
  if (may_run("holdfast|slowlog")) {
    document["slow"] = Rows(node.slow_log().Entries(kMaxRows),
                            [&](const SlowLog::Entry& entry) { return Describe(entry, *user); });
  }
  if (may_run("lock.list")) {
    const auto held = locks.Take(node, user);
    document["locks"] =
        held ? value(Rows(*held, [](const HeldLock& lock) { return Describe(lock); })) : value();
  }
  return boost::json::serialize(document);
}

}  // namespace holdfast
