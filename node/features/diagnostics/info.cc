#include "node/features/diagnostics/info.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "base/allocator.h"
#include "base/clock.h"
#include "cluster/replication_info.h"
#include "cluster/sentinel_view.h"
#include "node/command/blocked_command.h"
#include "node/command/client.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/config/live_settings.h"
#include "node/config/settings.h"
#include "node/config/version.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/features/acl/acl_log.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/diagnostics/reports/info_writer.h"
#include "node/features/group_handle.h"
#include "node/features/persistence/saver.h"
#include "node/features/pubsub/broker.h"
#include "node/features/replication/primary_changes.h"
#include "node/features/scripting/scripting.h"
#include "node/features/tracking/tracking.h"
#include "node/features/transactions/transactions.h"

namespace holdfast {
namespace {

// The text so far, and where its figures come from.
struct Report : InfoWriter {
  Report(const Diagnostics& of, const Settings& current, bool sentinel)
      : diagnostics(of),
        sources(of.sources()),
        dispatcher(of.dispatcher()),
        engine(dispatcher.engine()),
        settings(current),
        group(of.group()->status()),
        on_sentinel_port(sentinel) {}

  void AddTotal(std::string_view name, auto counter) {
    Add(name, diagnostics.traffic().Total(counter));
  }
  template <typename OfShard>
  void AddSum(std::string_view name, OfShard of_shard) {
    uint64_t sum = 0;
    for (const int shard : engine.all_shards()) sum += of_shard(engine.shard(shard));
    Add(name, sum);
  }

  const Diagnostics& diagnostics;
  const Diagnostics::Sources& sources;
  Dispatcher& dispatcher;
  Engine& engine;
  const Settings& settings;
  const GroupStatus group;
  const bool on_sentinel_port;
};

void ServerSection(Report& report) {
  utsname system{};
  uname(&system);
  const int64_t uptime = report.diagnostics.traffic().uptime_seconds();
  report.Add("redis_version", kRedisVersion);
  report.Add("holdfast_version", Version());
  report.Add("redis_mode", report.on_sentinel_port           ? "sentinel"
                           : report.settings.cluster_enabled ? "cluster"
                                                             : "standalone");
  report.Add("os", fmt::format("{} {} {}", system.sysname, system.release, system.machine));
  report.Add("arch_bits", 8 * sizeof(void*));
  report.Add("multiplexing_api", "epoll");
  report.Add("process_id", getpid());
  report.Add("run_id", report.diagnostics.traffic().run_id());
  report.Add("tcp_port",
             report.settings.port != 0 ? report.settings.port : report.settings.tls_port);
  report.Add("http_port", report.diagnostics.http_port());
  report.Add("server_time_usec", UnixUs());
  report.Add("uptime_in_seconds", uptime);
  report.Add("uptime_in_days", uptime / 86400);
  std::error_code unknown;
  report.Add("executable", std::filesystem::read_symlink("/proc/self/exe", unknown).string());
  report.Add("config_file", report.settings.config_file);
  report.Add("holdfast_threads", report.engine.shard_count());
}

// From the clients' side, which any thread may read, and which costs a shard nothing.
void AddWaits(Report& report, const std::vector<std::shared_ptr<Client>>& clients) {
  std::vector<std::shared_ptr<BlockedCommand>> waiters;  // They own the keys' names.
  std::unordered_set<Key, KeyHash, KeyEqual> keys;
  std::unordered_set<Key, KeyHash, KeyEqual> keys_of_group_readers;
  size_t with_timeout = 0;
  for (const std::shared_ptr<Client>& client : clients) {
    if (!client->waiting) continue;
    const std::shared_ptr<BlockedCommand>& waiter = waiters.emplace_back(client->waiter());
    if (waiter == nullptr) continue;
    with_timeout += waiter->timeout_ms != 0;
    const bool reads_group = waiter->type == Type::kStream && waiter->request.command().Has(kWrite);
    for (const Waiter::Place& place : waiter->places) {
      keys.insert(place.key);
      if (reads_group) keys_of_group_readers.insert(place.key);
    }
  }
  report.Add("clients_in_timeout_table", with_timeout);
  report.Add("total_blocking_keys", keys.size());
  report.Add("total_blocking_keys_on_nokey", keys_of_group_readers.size());
}

void ClientsSection(Report& report) {
  const auto clients = report.dispatcher.clients().All();
  const auto count = [&](std::string_view name, auto matches) {
    report.Add(name, std::count_if(clients.begin(), clients.end(),
                                   [&](const auto& c) { return matches(*c); }));
  };
  report.Add("connected_clients", clients.size());
  report.Add("maxclients", report.settings.maxclients);
  BufferSizes largest;
  for (const int index : report.engine.all_shards()) {
    largest.RaiseTo(report.dispatcher.of_worker(index).stats.RecentBuffers());
  }
  report.Add("client_recent_max_input_buffer", largest.input);
  report.Add("client_recent_max_output_buffer", largest.output);
  count("blocked_clients",
        [](const Client& client) { return client.waiting || client.report.delayed; });
  count("tracking_clients", [](const Client& client) { return client.report.redirect >= 0; });
  count("pubsub_clients", [](const Client& client) { return client.subscriptions.any(); });
  count("watching_clients", [](const Client& client) { return client.report.watched != 0; });
  report.Add("total_watched_keys", report.sources.transactions.CountWatchedKeys());
  AddWaits(report, clients);
}

double Ratio(uint64_t part, uint64_t whole) {
  return whole == 0 ? 1 : static_cast<double>(part) / static_cast<double>(whole);
}

void MemorySection(Report& report) {
  const uint64_t data = report.engine.memory().used();
  const uint64_t peak = std::max(data, report.engine.memory().peak());
  const uint64_t resident = ResidentBytes();
  const ScriptStats scripts = report.sources.scripting.stats();
  const std::string_view policy = "maxmemory-policy";
  report.AddBytes("used_memory", data);
  report.AddBytes("used_memory_rss", resident);
  report.AddBytes("used_memory_peak", peak);
  report.Add("used_memory_peak_perc", fmt::format("{:.2f}%", 100 * Ratio(data, peak)));
  report.Add("used_memory_dataset", data);
  report.AddBytes("total_system_memory", report.settings.resources.memory_bytes);
  report.AddBytes("used_memory_lua", scripts.lua_bytes);
  report.AddBytes("used_memory_scripts", scripts.cached_script_bytes);
  report.Add("number_of_cached_scripts", scripts.cached_scripts);
  report.Add("number_of_functions", scripts.functions);
  report.Add("number_of_libraries", scripts.libraries);
  report.AddBytes("maxmemory", report.settings.maxmemory);
  report.Add("maxmemory_policy", GetSettings(report.settings, {&policy, 1}).front().second);
  report.AddRatio("mem_fragmentation_ratio", Ratio(resident, data));
  report.Add("mem_fragmentation_bytes", static_cast<int64_t>(resident - data));
  report.Add("mem_allocator", AllocatorName());
  // Monitors subtract it from used_memory, all of which counts here.
  report.Add("mem_not_counted_for_evict", 0);
  report.Add("mem_clients_normal", report.engine.memory().buffers());
  report.Add("mem_aof_buffer", report.engine.marks().uncommitted_bytes());
  report.AddSum("lazyfree_pending_objects",
                [](Shard& shard) { return shard.keyspace().lazy_free().pending(); });
  report.AddSum("lazyfreed_objects",
                [](Shard& shard) { return shard.keyspace().lazy_free().freed(); });
}

void PersistenceSection(Report& report) {
  const GroupStatus& group = report.group;
  const Saver& saver = report.sources.saver;
  const bool saving = saver.saving() || group.snapshot_running;
  const auto running_ms = saving ? std::optional(group.running_snapshot_ms) : std::nullopt;
  const auto verdict = [](bool ok) { return ok ? "ok" : "err"; };
  report.AddFlag("loading", report.engine.reports_loading());
  if (report.engine.reports_loading()) {
    report.Add("loading_total_bytes", group.bytes_to_load);
    report.Add("loading_loaded_bytes", group.loaded_bytes);
  }
  report.Add("rdb_changes_since_last_save", saver.unsaved_changes());
  report.AddFlag("rdb_bgsave_in_progress", saving);
  report.Add("rdb_last_save_time", saver.last_save_unix_s());
  report.Add("rdb_last_bgsave_status", verdict(group.last_snapshot_ok));
  report.AddSeconds("rdb_last_bgsave_time_sec", group.last_snapshot_ms);
  report.AddSeconds("rdb_current_bgsave_time_sec", running_ms);
  report.Add("rdb_saves", group.snapshots_taken);
  report.Add("rdb_saves_consecutive_failures", group.snapshots_failed_in_a_row);
  report.AddFlag("aof_enabled", group.logging);
  report.AddFlag("aof_rewrite_in_progress", saving);
  report.AddFlag("aof_rewrite_scheduled", false);
  report.AddSeconds("aof_last_rewrite_time_sec", group.last_snapshot_ms);
  report.AddSeconds("aof_current_rewrite_time_sec", running_ms);
  report.Add("aof_last_bgrewrite_status", verdict(group.last_snapshot_ok));
  report.Add("aof_rewrites", group.snapshots_taken);
  report.Add("aof_rewrites_consecutive_failures", group.snapshots_failed_in_a_row);
  report.Add("aof_last_write_status", verdict(group.disk_ok));
  report.Add("aof_current_size", group.snapshot_bytes + group.log_bytes);
  report.Add("aof_base_size", group.snapshot_bytes);
  report.Add("aof_buffer_length", report.engine.marks().uncommitted_bytes());
}

void StatsSection(Report& report) {
  using enum Counter;
  const Diagnostics::Sources& sources = report.sources;
  const Traffic::Rates rates = report.diagnostics.traffic().RecentRates();
  report.AddTotal("total_connections_received", kConnections);
  report.Add("total_commands_processed", report.diagnostics.traffic().TotalCommands());
  report.Add("instantaneous_ops_per_sec", static_cast<uint64_t>(rates.commands));
  report.AddTotal("total_net_input_bytes", kInputBytes);
  report.AddTotal("total_net_output_bytes", kOutputBytes);
  report.AddRatio("instantaneous_input_kbps", rates.input_bytes / 1024);
  report.AddRatio("instantaneous_output_kbps", rates.output_bytes / 1024);
  report.AddTotal("rejected_connections", kRejectedConnections);
  report.AddTotal("expired_keys", &ShardFigures::expired_keys);
  report.AddTotal("expired_subkeys", &ShardFigures::expired_parts);
  report.AddTotal("evicted_keys", &ShardFigures::evicted_keys);
  report.AddTotal("evicted_clients", kEvictedClients);
  report.Add("evicted_scripts", sources.scripting.stats().evicted_scripts);
  report.AddTotal("keyspace_hits", kHits);
  report.AddTotal("keyspace_misses", kMisses);
  report.Add("pubsub_channels", sources.broker.CountNames(Space::kChannels));
  report.Add("pubsub_patterns", sources.broker.CountNames(Space::kPatterns));
  report.Add("pubsubshard_channels", sources.broker.CountNames(Space::kShardChannels));
  report.Add("tracking_total_keys", sources.tracking.key_count());
  report.Add("tracking_total_items", sources.tracking.CountItems());
  report.Add("tracking_total_prefixes", sources.tracking.CountPrefixes());
  for (const FeatureReport* feature : report.diagnostics.untitled_reports())
    feature->AddInfo(report);
  report.AddTotal("total_error_replies", kErrorReplies);
  report.AddTotal("total_reads_processed", kReads);
  report.AddTotal("total_writes_processed", kWrites);
  report.AddTotal("client_query_buffer_limit_disconnections", kInputLimitCloses);
  report.AddTotal("client_output_buffer_limit_disconnections", kOutputLimitCloses);
  const AclLog& refusals = sources.acl_log;
  report.Add("acl_access_denied_auth", refusals.Count("auth"));
  report.Add("acl_access_denied_cmd", refusals.Count("command"));
  report.Add("acl_access_denied_key", refusals.Count("key"));
  report.Add("acl_access_denied_channel", refusals.Count("channel"));
}

void ReplicationSection(Report& report) {
  const GroupStatus& group = report.group;
  report.AddLines(ReplicationInfo(group));
  if (group.role == Role::kPrimary) return;
  report.AddSeconds("master_last_io_seconds_ago",
                    group.link_up ? std::optional(group.link_silent_ms) : std::nullopt);
  if (!group.link_up) {
    report.AddSeconds("master_link_down_since_seconds",
                      report.sources.primary_changes.LinkDownMs());
  }
}

void SentinelSection(Report& report) {
  report.AddLines(SentinelInfo(report.group, report.settings.group_name));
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
  for (const Command& command : report.dispatcher.commands().all()) {
    CommandStats total;
    for (const int index : report.engine.all_shards()) {
      const CommandStats& stats = report.dispatcher.of_worker(index).stats.command(command.id);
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
  for (const int index : report.engine.all_shards())
    report.dispatcher.of_worker(index).stats.AddErrorsTo(totals);
  for (const auto& [code, count] : totals)
    report.Add("errorstat_" + code, fmt::format("count={}", count));
}

void LatencyStatsSection(Report& report) {
  const std::vector<double>& percentiles = report.settings.latency_tracking_info_percentiles;
  if (!report.settings.latency_tracking || percentiles.empty()) return;
  for (const Command& command : report.dispatcher.commands().all()) {
    LatencyHistogram latencies;
    report.diagnostics.traffic().AddLatenciesTo(latencies, command);
    if (latencies.Calls() == 0) continue;
    std::string line;
    for (const double percent : percentiles) {
      line += fmt::format("{}p{}={:.3f}", line.empty() ? "" : ",", percent,
                          latencies.Percentile(percent));
    }
    report.Add(fmt::format("latency_percentiles_usec_{}", command.name), line);
  }
}

void ClusterSection(Report& report) {
  report.AddFlag("cluster_enabled", report.settings.cluster_enabled);
}

void KeyspaceSection(Report& report) {
  for (int db = 0; db < report.settings.databases && !report.engine.loading(); ++db) {
    size_t keys = 0;
    size_t expiring = 0;
    double expiry_sum = 0;
    for (const int shard : report.engine.all_shards()) {
      const ShardFigures::Counts& counts = report.engine.shard(shard).figures().databases[db];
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
  std::string_view title;  // In any letter case, it is also the name to ask for.
  void (*write)(Report&);
  bool on_data_port = true;
  bool on_sentinel_port = false;
  bool by_default = true;
};

// The sections of features stand between these two lists.
constexpr Section kFirstSections[] = {
    {"Server", ServerSection, true, true},
    {"Clients", ClientsSection, true, true},
    {"Memory", MemorySection},
    {"Persistence", PersistenceSection},
    {"Stats", StatsSection},
};
constexpr Section kLastSections[] = {
    {"Replication", ReplicationSection},
    {"CPU", CpuSection, true, true},
    {"Commandstats", CommandStatsSection, true, false, false},
    {"Errorstats", ErrorStatsSection},
    {"Latencystats", LatencyStatsSection, true, false, false},
    {"Cluster", ClusterSection},
    {"Keyspace", KeyspaceSection},
    {"Sentinel", SentinelSection, false, true},
};

}  // namespace

std::string InfoText(const Diagnostics& diagnostics, Args sections, bool on_sentinel_port) {
  const auto named = [&](std::string_view name) {
    const std::string lower = absl::AsciiStrToLower(std::string(name));
    return std::ranges::any_of(sections,
                               [&](std::string_view word) { return IsWord(word, lower); });
  };
  const bool all = named("all") || named("everything");
  const bool defaults = sections.empty() || named("default");
  const auto settings = diagnostics.dispatcher().engine().settings().Get();
  Report report(diagnostics, *settings, on_sentinel_port);
  const auto add = [&](const Section& section) {
    if (!(on_sentinel_port ? section.on_sentinel_port : section.on_data_port)) return;
    if (!all && !(defaults && section.by_default) && !named(section.title)) return;
    report.BeginSection(section.title);
    section.write(report);
  };
  std::ranges::for_each(kFirstSections, add);
  for (const FeatureReport* feature : diagnostics.titled_reports()) {
    if (on_sentinel_port || !(all || defaults || named(feature->title()))) continue;
    report.BeginSection(feature->title());
    feature->AddInfo(report);
  }
  std::ranges::for_each(kLastSections, add);
  return report.Take();
}

}  // namespace holdfast
