// A node's settings as a value, and the functions that read, change and store them. Any thread may
// call these functions; none has state of its own. docs/settings.md describes each setting.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/tls/check.h"
#include "cluster/endpoint_type.h"
#include "storage/keyspace/eviction_policy.h"

namespace holdfast {

enum class AppendFsync : uint8_t { kAlways, kEverySec, kNo };
enum class LogLevel : uint8_t { kDebug, kVerbose, kNotice, kWarning, kNothing };
enum class ChannelDefault : uint8_t { kResetChannels, kAllChannels };

// Take a snapshot once `seconds` have passed and `changes` writes were made since the last.
struct SaveRule {
  int64_t seconds = 0;
  int64_t changes = 0;
};

// Close a client whose unsent output passes `hard_bytes`, or stays above `soft_bytes` for
// `soft_seconds`. A size of 0 is no limit.
struct OutputLimit {
  uint64_t hard_bytes = 0;
  uint64_t soft_bytes = 0;
  int64_t soft_seconds = 0;
};

struct OutputLimits {
  OutputLimit normal;
  OutputLimit replica;
  OutputLimit pubsub;
};

struct HostPort {
  std::string host;  // A name, or an IP address without brackets.
  uint16_t port = 0;

  bool operator==(const HostPort&) const = default;
};

// A `rename-command` line.
struct RenamedCommand {
  std::string from;
  std::string to;      // Empty disables it.
  std::string origin;  // The file and line, for errors.
};

// "host:port", with brackets around an IPv6 address.
std::string FormatHostPort(const HostPort& address);
Result<HostPort> ParseHostPort(std::string_view text);

// What the process may use of the machine, container limits included.
struct Resources {
  int cores = 1;
  uint64_t memory_bytes = 0;    // The container's limit, or else the machine's memory.
  bool memory_limited = false;  // Whether `memory_bytes` is a container's limit.
};

// `root` is where /proc and /sys are found.
Resources DetectResources(const std::string& root = "");

// Start from DefaultSettings() or ParseCommandLine(): the defaults are in the settings table, not
// here. A field is named after its setting, plus the unit where the name does not give it.
struct Settings {
  // Network.
  std::vector<std::string> bind;  // As in Redis: "-" in front marks an optional address, "*" is
                                  // every IPv4 address and "::*" every IPv6 address.
  uint16_t port = 0;              // 0: no TCP listener.
  bool protected_mode = false;
  std::string unixsocket;
  uint32_t unixsocketperm = 0;  // 0: leave it to the umask.
  int tcp_backlog = 0;
  int tcp_keepalive_seconds = 0;
  int timeout_seconds = 0;

  // Process.
  int threads = 0;  // Always 1 or more.
  int databases = 0;
  int64_t stream_node_max_entries = 0;  // 0: no limit.
  std::string pidfile;
  LogLevel loglevel = LogLevel::kNotice;
  std::string logfile;  // Empty: standard output.

  // Access.
  std::string requirepass;
  std::string aclfile;
  std::vector<std::vector<std::string>> users;  // Each `user` line: the name, then its rules.
  std::vector<std::string> user_origins;        // The file and line of each, for errors.
  std::vector<RenamedCommand> renamed_commands;
  int64_t acllog_max_len = 0;
  ChannelDefault acl_pubsub_default = ChannelDefault::kResetChannels;

  // TLS.
  uint16_t tls_port = 0;  // 0: none.
  std::string tls_cert_file;
  std::string tls_key_file;
  std::string tls_key_file_pass;
  std::string tls_client_cert_file;
  std::string tls_client_key_file;
  std::string tls_client_key_file_pass;
  std::string tls_ca_cert_file;
  std::string tls_ca_cert_dir;
  TlsCheck tls_auth_clients = TlsCheck::kRequired;
  bool tls_replication = false;  // Use PeersUseTls().
  bool tls_cluster = false;
  std::string tls_protocols;
  std::string tls_ciphers;
  std::string tls_ciphersuites;
  std::string tls_dh_params_file;
  bool tls_prefer_server_ciphers = false;
  bool tls_session_caching = false;
  int tls_session_cache_size = 0;
  int tls_session_cache_timeout_seconds = 0;
  int tls_handshake_timeout_seconds = 0;

  // Limits on clients.
  int maxclients = 0;
  uint64_t proto_max_bulk_len = 0;
  uint64_t client_query_buffer_limit = 0;
  OutputLimits client_output_buffer_limit;
  std::string maxmemory_clients;  // Bytes or a percentage; use ClientMemoryLimit().

  // Memory.
  uint64_t maxmemory = 0;  // 0: no limit.
  EvictionPolicy maxmemory_policy = EvictionPolicy::kNoEviction;
  int maxmemory_samples = 0;
  int lfu_log_factor = 0;
  int lfu_decay_minutes = 0;

  // Cache protection.
  uint64_t cache_max_leases = 0;
  uint64_t cache_max_lease_memory = 0;
  std::vector<std::string> ttl_spread_keys;  // Glob patterns.
  int ttl_spread_percent = 0;

  // Persistence.
  std::string dir;  // Absolute. The process does not change to it; see PathInDir().
  bool appendonly = true;
  AppendFsync appendfsync = AppendFsync::kAlways;
  std::vector<SaveRule> save;

  // Replica groups.
  std::vector<HostPort> peers;
  std::optional<HostPort> announce;
  std::string peer_secret;
  std::string peer_secret_file;  // Use PeerSecret(), which reads it.
  int sentinel_port = 0;         // -1: port + 20000 on a group member. 0: none.
  uint16_t primary_port = 0;     // 0: none.
  std::string group_name;
  int replica_priority = 0;
  int failover_timeout_ms = 0;
  std::optional<HostPort> replicaof;
  std::string masterauth;
  std::string masteruser;
  bool replica_serve_stale_data = false;
  int min_replicas_to_write = 0;
  int min_replicas_max_lag_seconds = 0;  // 0 turns `min_replicas_to_write` off.

  // Locks.
  int lock_max_holders = 0;
  int lock_max_sharers = 0;
  int lock_max_waiters = 0;
  int lock_max_name_len = 0;
  int lock_remembered_requests = 0;
  int lock_remembered_owners = 0;
  bool lock_without_log = false;

  // Cluster.
  bool cluster_enabled = false;
  std::vector<HostPort> cluster_nodes;
  int cluster_group_size = 0;
  std::string cluster_announce_ip;
  uint16_t cluster_announce_port = 0;
  uint16_t cluster_announce_tls_port = 0;
  std::string cluster_announce_hostname;
  EndpointType cluster_preferred_endpoint_type = EndpointType::kIp;

  // Scripts.
  int64_t busy_reply_threshold_ms = 0;
  uint64_t lua_memory_limit = 0;

  // Notification and introspection.
  uint32_t notify_keyspace_events = 0;  // Bits from keyspace_events.h.
  int64_t tracking_table_max_keys = 0;
  int64_t slowlog_log_slower_than_us = 0;  // Negative: off.
  int64_t slowlog_max_len = 0;
  int64_t latency_monitor_threshold_ms = 0;
  bool latency_tracking = false;
  std::vector<double> latency_tracking_info_percentiles;

  // Finding trouble.
  int64_t hotkeys_sample_ratio = 0;  // 0: off.
  int64_t hotkeys_requests_per_second = 0;
  int64_t hotkeys_window_seconds = 0;
  uint64_t bigkeys_string_bytes = 0;
  uint64_t bigkeys_elements = 0;
  uint64_t bigkeys_collection_bytes = 0;
  uint64_t big_batch_size = 0;

  // HTTP.
  int http_port = 0;  // -1: see HttpPort(). 0: none.
  std::string http_bind;
  bool http_tls = false;
  std::string http_hosts;  // Separated by commas.

  // Redis's settings that are stored for CONFIG GET and have no effect, by name.
  std::map<std::string, std::string, std::less<>> inert;

  std::string config_file;  // Absolute; empty if the server was started without one.
  Resources resources;
};

Settings DefaultSettings(const Resources& resources = {});

struct CommandLine {
  Settings settings;
  // Redis's settings that were given and do not apply, each once, for one log line.
  std::vector<std::string> ignored;
  // If not empty, print this and exit with 0: the answer to --help, --version or --settings-doc.
  std::string output;
};

// Parses `[FILE] [--name value...]...`, without the program's name. An error names the flag, or
// the file and line.
Result<CommandLine> ParseCommandLine(std::span<const std::string> arguments,
                                     const Resources& resources);

// CONFIG GET: the name and value of each setting that matches one of the glob patterns.
std::vector<std::pair<std::string, std::string>> GetSettings(
    const Settings& settings, std::span<const std::string_view> patterns);

// CONFIG SET: a copy with every change made, or the error for the client. `names_and_values`
// alternates between the two.
Result<Settings> WithChanges(const Settings& settings,
                             std::span<const std::string_view> names_and_values);

// CONFIG REWRITE: replaces `config_file` atomically, keeping its comments and mode. Blocks on the
// disk. The error is for the client.
Status RewriteConfigFile(const Settings& settings);

// What all clients' buffers together may take, in bytes; 0 is no limit.
uint64_t ClientMemoryLimit(const Settings& settings);

// Whether the node speaks only TLS with other nodes.
bool PeersUseTls(const Settings& settings);
// The client port by which other nodes know this one, and from which its other ports derive.
uint16_t MainPort(const Settings& settings);
bool MainPortUsesTls(const Settings& settings);

// `peer-secret`, or the contents of `peer-secret-file`; empty if neither is set.
Result<std::string> PeerSecret(const Settings& settings);

// Resolves `logfile`, `pidfile`, `aclfile` or `unixsocket` as Redis does: relative to `dir`.
std::string PathInDir(const Settings& settings, std::string_view path);

}  // namespace holdfast
