#include "node/introspection/info.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cluster/replication_info.h"
#include "cluster/sentinel_view.h"
#include "node/client/client.h"
#include "node/client/client_registry.h"
#include "node/clock.h"
#include "node/commands/command_table.h"
#include "node/config/settings.h"
#include "node/introspection/traffic.h"
#include "node/locks/lock_table.h"
#include "node/node.h"
#include "node/pubsub/broker.h"
#include "node/saver.h"
#include "node/script/scripts.h"
#include "node/shard/shard.h"
#include "node/shard/shard_worker.h"
#include "node/version.h"
#include "replication/group.h"
#include "storage/allocator.h"

namespace holdfast {
namespace {

// The text so far, and where its figures come from.
struct Report {
  template <typename T>
  void Add(std::string_view name, const T& value) {
    fmt::format_to(std::back_inserter(text), "{}:{}\r\n", name, value);
  }
  void AddFlag(std::string_view name, bool value) { Add(name, int{value}); }
  void AddRatio(std::string_view name, double value) { Add(name, fmt::format("{:.2f}", value)); }
  void AddTotal(std::string_view name, Counter counter) {
    Add(name, node.traffic().Total(counter));
  }
  void AddBytes(std::string_view name, uint64_t bytes) {
    Add(name, bytes);
    auto scaled = static_cast<double>(bytes);
    const char* unit = "BKMGTP";
    for (; scaled >= 1024 && unit[1] != '\0'; ++unit) scaled /= 1024;
    Add(fmt::format("{}_human", name),
        fmt::format("{:.{}f}{}", scaled, *unit == 'B' ? 0 : 2, *unit));
  }

  Node& node;
  const Settings& settings;
  const GroupStatus group;
  bool on_sentinel_port;
  std::string text = {};
};

void ServerSection(Report& report) {
  utsname system{};
  uname(&system);
  const int64_t uptime = report.node.traffic().uptime_seconds();
  report.Add("redis_version", kRedisVersion);
  report.Add("holdfast_version", Version());
  report.Add("redis_mode", report.on_sentinel_port           ? "sentinel"
                           : report.settings.cluster_enabled ? "cluster"
                                                             : "standalone");
  report.Add("os", fmt::format("{} {} {}", system.sysname, system.release, system.machine));
  report.Add("arch_bits", 8 * sizeof(void*));
  report.Add("multiplexing_api", "epoll");
  report.Add("process_id", getpid());
  report.Add("run_id", report.node.traffic().run_id());
  report.Add("tcp_port",
             report.settings.port != 0 ? report.settings.port : report.settings.tls_port);
  report.Add("http_port", report.node.http_port());
  report.Add("server_time_usec", UnixUs());
  report.Add("uptime_in_seconds", uptime);
  report.Add("uptime_in_days", uptime / 86400);
  report.Add("config_file", report.settings.config_file);
  report.Add("holdfast_threads", report.node.shard_count());
}

void ClientsSection(Report& report) {
  const auto clients = report.node.clients().All();
  const auto count = [&](std::string_view name, auto matches) {
    report.Add(name, std::count_if(clients.begin(), clients.end(),
                                   [&](const auto& c) { return matches(*c); }));
  };
  report.Add("connected_clients", clients.size());
  report.Add("maxclients", report.settings.maxclients);
  count("blocked_clients",
        [](const Client& client) { return client.waiting || client.report.delayed; });
  count("tracking_clients", [](const Client& client) { return client.report.redirect >= 0; });
  count("pubsub_clients", [](const Client& client) { return client.subscriptions.any(); });
  count("watching_clients", [](const Client& client) { return client.report.watched != 0; });
}

void MemorySection(Report& report) {
  const uint64_t data = report.node.memory().used();
  const uint64_t resident = ResidentBytes();
  const ScriptStats scripts = report.node.scripts().stats();
  const std::string_view policy = "maxmemory-policy";
  report.AddBytes("used_memory", data);
  report.AddBytes("used_memory_rss", resident);
  report.AddBytes("used_memory_peak", std::max(data, report.node.memory().peak()));
  report.Add("used_memory_dataset", data);
  report.AddBytes("total_system_memory", report.settings.resources.memory_bytes);
  report.AddBytes("used_memory_lua", scripts.lua_bytes);
  report.AddBytes("used_memory_scripts", scripts.cached_script_bytes);
  report.Add("number_of_cached_scripts", scripts.cached_scripts);
  report.Add("number_of_functions", scripts.functions);
  report.Add("number_of_libraries", scripts.libraries);
  report.AddBytes("maxmemory", report.settings.maxmemory);
  report.Add("maxmemory_policy", GetSettings(report.settings, {&policy, 1}).front().second);
  report.AddRatio("mem_fragmentation_ratio",
                  data == 0 ? 1 : static_cast<double>(resident) / static_cast<double>(data));
  report.Add("mem_clients_normal", report.node.clients().memory());
}

void PersistenceSection(Report& report) {
  const GroupStatus& group = report.group;
  const Saver& saver = report.node.saver();
  const bool saving = saver.saving() || group.snapshot_running;
  const auto verdict = [](bool ok) { return ok ? "ok" : "err"; };
  report.AddFlag("loading", report.node.loading());
  if (report.node.loading()) {
    report.Add("loading_total_bytes", group.bytes_to_load);
    report.Add("loading_loaded_bytes", group.loaded_bytes);
  }
  report.Add("rdb_changes_since_last_save", saver.unsaved_changes());
  report.AddFlag("rdb_bgsave_in_progress", saving);
  report.Add("rdb_last_save_time", saver.last_save_unix_s());
  report.Add("rdb_last_bgsave_status", verdict(group.last_snapshot_ok));
  report.Add("rdb_saves", group.snapshots_taken);
  report.AddFlag("aof_enabled", group.logging);
  report.AddFlag("aof_rewrite_in_progress", saving);
  report.AddFlag("aof_rewrite_scheduled", false);
  report.Add("aof_last_bgrewrite_status", verdict(group.last_snapshot_ok));
  report.Add("aof_last_write_status", verdict(group.disk_ok));
  report.Add("aof_current_size", group.snapshot_bytes + group.log_bytes);
  report.Add("aof_base_size", group.snapshot_bytes);
  report.Add("aof_buffer_length", report.node.marks().uncommitted_bytes());
}

void StatsSection(Report& report) {
  using enum Counter;
  Node& node = report.node;
  const Traffic::Rates rates = node.traffic().RecentRates();
  size_t tracked = 0;
  for (const int shard : node.all_shards()) tracked += node.shard(shard).census().tracked_keys;
  report.AddTotal("total_connections_received", kConnections);
  report.Add("total_commands_processed", node.traffic().TotalCommands());
  report.Add("instantaneous_ops_per_sec", static_cast<uint64_t>(rates.commands));
  report.AddTotal("total_net_input_bytes", kInputBytes);
  report.AddTotal("total_net_output_bytes", kOutputBytes);
  report.AddRatio("instantaneous_input_kbps", rates.input_bytes / 1024);
  report.AddRatio("instantaneous_output_kbps", rates.output_bytes / 1024);
  report.AddTotal("rejected_connections", kRejectedConnections);
  report.AddTotal("expired_keys", kExpiredKeys);
  report.AddTotal("expired_subkeys", kExpiredParts);
  report.AddTotal("evicted_keys", kEvictedKeys);
  report.AddTotal("evicted_clients", kEvictedClients);
  report.Add("evicted_scripts", node.scripts().stats().evicted_scripts);
  report.AddTotal("keyspace_hits", kHits);
  report.AddTotal("keyspace_misses", kMisses);
  report.Add("pubsub_channels", node.broker().CountNames(Space::kChannels));
  report.Add("pubsub_patterns", node.broker().CountNames(Space::kPatterns));
  report.Add("pubsubshard_channels", node.broker().CountNames(Space::kShardChannels));
  report.Add("tracking_total_keys", tracked);
  size_t fill_leases = 0;
  for (const int shard : node.all_shards()) fill_leases += node.shard(shard).fill_leases().count();
  report.Add("fill_leases", fill_leases);
  report.AddTotal("total_error_replies", kErrorReplies);
  report.AddTotal("client_query_buffer_limit_disconnections", kInputLimitCloses);
  report.AddTotal("client_output_buffer_limit_disconnections", kOutputLimitCloses);
}

void LocksSection(Report& report) {
  using enum Counter;
  const LockCounts counts = CountLocks(report.node);
  report.Add("locks", counts.locks);
  report.Add("lock_holders", counts.holders);
  report.Add("lock_waiters", counts.waiters);
  report.AddTotal("lock_grants", kLockGrants);
  report.AddTotal("lock_waits", kLockWaits);
  report.AddTotal("lock_lapses", kLockLapses);
  report.AddTotal("lock_breaks", kLockBreaks);
  report.AddTotal("lock_retries", kLockRetries);
  report.AddTotal("lock_guard_refusals", kGuardRefusals);
}

void ReplicationSection(Report& report) { report.text += ReplicationInfo(report.group); }

void SentinelSection(Report& report) {
  report.text += SentinelInfo(report.group, report.settings.group_name);
}

void CpuSection(Report& report) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  report.Add("used_cpu_sys",
             fmt::format("{}.{:06}", usage.ru_stime.tv_sec, usage.ru_stime.tv_usec));
  report.Add("used_cpu_user",
             fmt::format("{}.{:06}", usage.ru_utime.tv_sec, usage.ru_utime.tv_usec));
}

void CommandStatsSection(Report& report) {
  for (const Command& command : report.node.commands().all()) {
    CommandStats total;
    for (const int index : report.node.all_shards()) {
      const CommandStats& stats = report.node.worker(index).stats().command(command.id);
      total.calls += stats.calls;
      total.ns += stats.ns;
      total.rejected += stats.rejected;
      total.failed += stats.failed;
    }
    if (total.calls + total.rejected + total.failed == 0) continue;
    const double us_per_call = static_cast<double>(total.ns) / 1000 /
                               static_cast<double>(std::max<uint64_t>(total.calls, 1));
    report.Add(
        fmt::format("cmdstat_{}", command.name),
        fmt::format("calls={},usec={},usec_per_call={:.2f},rejected_calls={},failed_calls={}",
                    total.calls.get(), total.ns / 1000, us_per_call, total.rejected.get(),
                    total.failed.get()));
  }
}

void ErrorStatsSection(Report& report) {
  std::map<std::string, uint64_t> totals;
  for (const int index : report.node.all_shards())
    report.node.worker(index).stats().AddErrorsTo(totals);
  for (const auto& [code, count] : totals)
    report.Add("errorstat_" + code, fmt::format("count={}", count));
}

void ClusterSection(Report& report) {
  report.AddFlag("cluster_enabled", report.settings.cluster_enabled);
}

void KeyspaceSection(Report& report) {
  for (int db = 0; db < report.settings.databases && !report.node.loading(); ++db) {
    size_t keys = 0;
    size_t expiring = 0;
    double expiry_sum = 0;
    for (const int shard : report.node.all_shards()) {
      const Census::Counts& counts = report.node.shard(shard).census().databases[db];
      keys += counts.keys;
      expiring += counts.expiring;
      expiry_sum += counts.expiry_sum;
    }
    if (keys == 0) continue;
    const double mean_ttl =
        expiring == 0 ? 0
                      : expiry_sum / static_cast<double>(expiring) - static_cast<double>(UnixMs());
    report.Add(fmt::format("db{}", db), fmt::format("keys={},expires={},avg_ttl={:.0f}", keys,
                                                    expiring, std::max(mean_ttl, 0.0)));
  }
}

struct Section {
  std::string_view name;
  std::string_view title;
  void (*write)(Report&);
  bool on_data_port = true;
  bool on_sentinel_port = false;
  bool by_default = true;
};

constexpr Section kSections[] = {
    {"server", "Server", ServerSection, true, true},
    {"clients", "Clients", ClientsSection, true, true},
    {"memory", "Memory", MemorySection},
    {"persistence", "Persistence", PersistenceSection},
    {"stats", "Stats", StatsSection},
    {"locks", "Locks", LocksSection},
    {"replication", "Replication", ReplicationSection},
    {"cpu", "CPU", CpuSection, true, true},
    {"commandstats", "Commandstats", CommandStatsSection, true, false, false},
    {"errorstats", "Errorstats", ErrorStatsSection},
    {"cluster", "Cluster", ClusterSection},
    {"keyspace", "Keyspace", KeyspaceSection},
    {"sentinel", "Sentinel", SentinelSection, false, true},
};

}  // namespace

std::string InfoText(Node& node, Args sections, bool on_sentinel_port) {
  const auto named = [&](std::string_view name) {
    return std::any_of(sections.begin(), sections.end(),
                       [&](std::string_view word) { return IsWord(word, name); });
  };
  const bool all = named("all") || named("everything");
  const bool defaults = sections.empty() || named("default");
  const auto settings = node.settings();
  Report report{node, *settings, node.group().status(), on_sentinel_port};
  for (const Section& section : kSections) {
    if (!(on_sentinel_port ? section.on_sentinel_port : section.on_data_port)) continue;
    if (!all && !(defaults && section.by_default) && !named(section.name)) continue;
    report.text += fmt::format("{}# {}\r\n", report.text.empty() ? "" : "\r\n", section.title);
    section.write(report);
  }
  return std::move(report.text);
}

}  // namespace holdfast
