#include "node/admin/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/allocator.h"
#include "base/clock.h"
#include "node/admin/vitals.h"
#include "node/command/client.h"
#include "node/command/dispatcher.h"
#include "node/config/live_settings.h"
#include "node/config/settings.h"
#include "node/config/version.h"
#include "node/engine/engine.h"
#include "node/features/cluster/cluster.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/diagnostics/reports/metrics_writer.h"
#include "node/features/replication/primary_changes.h"

namespace holdfast {
namespace {

std::string Label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : value) {
    if (c == '"' || c == '\\') text += '\\';
    text += c >= ' ' && c <= '~' ? c : '?';
  }
  return text + '"';
}

double Seconds(auto ns) { return static_cast<double>(ns) / 1e9; }

// The text so far, and where its figures come from.
struct Exposition : MetricsWriter {
  Exposition(Diagnostics& of, const Settings& current, const Vitals& taken)
      : diagnostics(of),
        dispatcher(of.dispatcher()),
        engine(dispatcher.engine()),
        settings(current),
        vitals(taken) {}

  void Total(std::string_view metric, auto counter, std::string_view help) {
    One(metric, diagnostics.traffic().Total(counter), help);
  }

  Diagnostics& diagnostics;
  Dispatcher& dispatcher;
  Engine& engine;
  const Settings& settings;
  const Vitals& vitals;
};

void AddGroup(Exposition& out) {
  const GroupStatus& group = out.vitals.group;
  out.Begin("info", "The version, and the IDs of the group and the node.");
  out.Sample(Label("version", Version()) + ',' + Label("group", group.group_id) + ',' +
                 Label("node", group.node_id),
             1);
  out.One("ready", WhyNotReady(out.engine, group).empty(), "1 if /readyz succeeds.");
  out.One("loading", out.engine.reports_loading(), "1 while the data loads.");
  out.One("primary", group.role == Role::kPrimary, "1 on the primary.");
  out.One("has_primary", group.primary.has_value(), "1 if the node knows of a serving primary.");
  out.One("busy", out.dispatcher.availability().busy(), "1 while a script is overdue.");
  out.One("uptime_seconds", out.diagnostics.traffic().uptime_seconds(), "Time since the start.");
  out.One("term", group.term, "The election term.");
  out.One("commit_index", group.commit_index, "The last log entry known to have committed.");
  out.One("applied_index", group.applied_index, "The last log entry applied here.");
  out.One("primary_changes_total", out.diagnostics.sources().primary_changes.failovers(),
          "Primaries seen after the first.");
  out.Begin("members", "Voting members, as this node sees them.");
  for (const bool reachable : {true, false}) {
    out.Sample(Label("state", reachable ? "reachable" : "unreachable"),
               std::ranges::count_if(group.members, [&](const MemberStatus& member) {
                 return member.voter && member.reachable == reachable;
               }));
  }
  out.Begin("read_replicas", "Read replicas of this node.");
  for (const bool missing : {false, true}) {
    out.Sample(Label("state", missing ? "missing" : "connected"),
               std::ranges::count_if(group.members, [&](const MemberStatus& member) {
                 return member.read_replica && !member.self && member.missing == missing;
               }));
  }
  if (group.role != Role::kPrimary) return;
  out.Begin("replica_lag_entries", "Committed log entries that a replica has not synced.");
  // A wiped node shares its address with its former self for a while.
  std::set<std::string> seen;
  for (const MemberStatus& member : group.members) {
    const std::string address = FormatHostPort({member.address.host, member.address.port});
    if (member.self || member.missing || !seen.insert(address).second) continue;
    out.Sample(Label("replica", address), LagOf(member, group));
  }
}

void AddStorage(Exposition& out) {
  const GroupStatus& group = out.vitals.group;
  out.One("disk_ok", group.disk_ok, "0 after a failed write, and while free space is short.");
  out.One("snapshot_ok", group.last_snapshot_ok, "0 if the last snapshot failed.");
  out.One("snapshots_total", group.snapshots_taken, "Snapshots taken.");
  out.One("last_snapshot_timestamp_seconds", group.last_snapshot_unix_s,
          "When the stored snapshot was taken, or 0.");
  out.One("snapshot_bytes", group.snapshot_bytes, "The stored snapshot.");
  out.One("log_bytes", group.log_bytes, "The log since that snapshot.");
  out.One("uncommitted_bytes", out.engine.marks().uncommitted_bytes(), "Writes yet to commit.");
}

void AddClients(Exposition& out) {
  using enum Counter;
  const auto clients = out.dispatcher.clients().All();
  out.One("clients", clients.size(), "Connected clients.");
  out.One("max_clients", out.settings.maxclients, "The limit on them.");
  out.One(
      "blocked_clients",
      std::ranges::count_if(
          clients, [](const auto& client) { return client->waiting || client->report.delayed; }),
      "Clients that wait in a command.");
  out.Total("connections_total", kConnections, "Connections accepted.");
  out.Total("rejected_connections_total", kRejectedConnections, "Connections refused.");
  out.Total("network_received_bytes_total", kInputBytes, "Bytes from clients.");
  out.Total("network_sent_bytes_total", kOutputBytes, "Bytes to clients.");
}

void AddCommands(Exposition& out) {
  const auto by_command = [&](std::string_view metric, std::string_view help, auto value) {
    out.Begin(metric, help);
    for (const Vitals::OfCommand& command : out.vitals.commands) {
      out.Sample(Label("command", command.name), value(command));
    }
  };
  by_command("commands_total", "Commands run.", [](const auto& of) { return of.calls; });
  by_command("command_errors_total", "Commands that failed or were refused.",
             [](const auto& of) { return of.errors; });
  by_command("command_seconds_total", "Time spent running commands.",
             [](const auto& of) { return Seconds(of.ns); });

  out.Begin("command_duration_seconds", "Time to run a command, without the wait for its commit.",
            "histogram");
  uint64_t calls = 0;
  for (size_t i = 0; i < out.vitals.latencies.size(); ++i) {
    calls += out.vitals.latencies[i];
    const bool last = i + 1 == out.vitals.latencies.size();
    out.Sample(Label("le", last ? "+Inf" : fmt::format("{}", std::exp2(i) / 1e6)), calls,
               "_bucket");
  }
  out.Sample({}, Seconds(out.vitals.all_commands.ns), "_sum");
  out.Sample({}, calls, "_count");
  out.One("slow_commands_total", out.diagnostics.slow_log().total(),
          "Entries added to the slow log.");
  uint64_t oversized = 0;
  for (const BigBatch& batch : out.diagnostics.big_batches().All()) oversized += batch.count;
  out.One("oversized_requests_total", oversized, "Requests over big-batch-size.");
}

void AddKeys(Exposition& out) {
  out.Begin("keys", "Keys in a database.");
  for (const auto& of : out.vitals.databases)
    out.Sample(Label("db", std::to_string(of.db)), of.keys);
  out.Begin("expiring_keys", "Keys with a TTL in a database.");
  for (const auto& of : out.vitals.databases) {
    out.Sample(Label("db", std::to_string(of.db)), of.expiring);
  }
  Diagnostics& diagnostics = out.diagnostics;
  out.One("keys_expiring_next_minute", ExpiryForecast(diagnostics.expiries(), 60'000, 1).front(),
          "An estimate.");
  for (FeatureReport* report : diagnostics.untitled_reports()) report->AddMetrics(out);
  out.One("big_keys", BiggestKeys(diagnostics.big_keys(), nullptr).keys.size(),
          "Keys known to be big.");
  out.One("keyspace_hits_total", out.vitals.hits, "Reads that found their key.");
  out.One("keyspace_misses_total", out.vitals.misses, "Reads that did not.");
  out.Total("expired_keys_total", &ShardFigures::expired_keys, "Keys that expired.");
  out.Total("evicted_keys_total", &ShardFigures::evicted_keys, "Keys evicted for maxmemory.");
  for (FeatureReport* report : diagnostics.titled_reports()) report->AddMetrics(out);
}

void AddResources(Exposition& out) {
  out.One("memory_used_bytes", out.engine.memory().used(), "Keys, values and tables.");
  out.One("memory_max_bytes", out.settings.maxmemory, "The limit on those, or 0.");
  out.One("memory_clients_bytes", out.engine.memory().buffers(), "Clients' buffers.");
  out.One("memory_resident_bytes", ResidentBytes(), "The process's resident memory.");
  out.One("cpu_seconds_total", Seconds(ReadClockNs(CLOCK_PROCESS_CPUTIME_ID)),
          "The process's CPU time.");
  const auto by_shard = [&](std::string_view metric, std::string_view help, auto value) {
    out.Begin(metric, help);
    for (size_t i = 0; i < out.vitals.shards.size(); ++i) {
      out.Sample(Label("shard", std::to_string(i)), value(out.vitals.shards[i]));
    }
  };
  by_shard("shard_keys", "A shard's keys.", [](const auto& of) { return of.keys; });
  by_shard("shard_memory_bytes", "A shard's data.", [](const auto& of) { return of.memory; });
  by_shard("shard_lookups_total", "Lookups of keys on a shard, to read or to write them.",
           [](const auto& of) { return of.lookups; });
  by_shard("shard_cpu_seconds_total", "The CPU time of a shard's thread.",
           [](const auto& of) { return Seconds(of.cpu_ns); });
}

void AddCluster(Exposition& out, Cluster& cluster) {
  const Cluster::View view = cluster.view();
  size_t assigned = 0;
  for (const Claim& claim : view->map.claims())
    assigned += claim.slots.last - claim.slots.first + 1;
  out.One("cluster_slots_owned", view->owned.size(), "Slots of this node's group.");
  out.One("cluster_slots_unassigned", kSlotCount - assigned, "Slots of no group.");
  out.One("cluster_moves", view->moving, "1 while slots move to or from this group.");
  out.Begin("cluster_groups", "Groups in the cluster.");
  for (const bool down : {false, true}) {
    out.Sample(Label("state", down ? "down" : "up"),
               std::ranges::count(view->map.Members(), down, &GroupInfo::down));
  }
}

}  // namespace

std::string MetricsText(Diagnostics& diagnostics, const Vitals& vitals) {
  const auto settings = diagnostics.dispatcher().engine().settings().Get();
  Exposition out(diagnostics, *settings, vitals);
  for (const auto add : {AddGroup, AddStorage, AddClients, AddCommands, AddKeys, AddResources}) {
    add(out);
  }
  if (Cluster& cluster = diagnostics.sources().cluster; cluster.enabled()) AddCluster(out, cluster);
  return out.Take();
}

}  // namespace holdfast
