#include "node/config/setting_table.h"

#include <algorithm>

#include "node/config/foreign_settings.h"

namespace holdfast {
namespace {

using namespace setting_codec;
using enum SettingUse;

constexpr uint64_t kMebibyte = 1U << 20;
constexpr int kMaxThreads = 256;

std::string DefaultThreads(const Resources& resources) {
  return std::to_string(std::clamp(resources.cores, 1, kMaxThreads));
}

// With a fifth for clients' buffers, this leaves a fifth for the log, snapshots and the allocator.
std::string DefaultMaxMemory(const Resources& resources) {
  return std::to_string(resources.memory_limited ? resources.memory_bytes / 5 * 3 : 0);
}

std::string DefaultClientMemory(const Resources& resources) {
  return std::to_string(resources.memory_bytes / 5);
}

std::vector<Setting> Network() {
  return {
      {"bind", kAtStart, BindAddresses(), "127.0.0.1 -::1",
       "Addresses to listen on. `-` in front makes one optional; `*` is every IPv4 address and "
       "`::*` every IPv6 address."},
      {"port", kLive, Integer(&Settings::port, 0, UINT16_MAX), "6379",
       "TCP port for clients; 0 for none. Peers use this port + 10000. A node of a group or "
       "cluster "
       "changes it only at a start."},
      {"protected-mode", kLive, YesNo(&Settings::protected_mode), "yes",
       "While no password is set, serve only clients on loopback or the Unix socket."},
      {"unixsocket", kAtStart, Path(&Settings::unixsocket), "", "Also listen on this Unix socket."},
      {"unixsocketperm", kAtStart, FileMode(&Settings::unixsocketperm), "0",
       "Mode of the Unix socket; 0 leaves it to the umask."},
      {"tcp-backlog", kAtStart, Integer(&Settings::tcp_backlog, 0), "511",
       "Connections that may wait to be accepted."},
      {"tcp-keepalive", kLive, Integer(&Settings::tcp_keepalive_seconds, 0), "300",
       "Seconds of silence before TCP probes a client; 0 for never."},
      {"timeout", kLive, Integer(&Settings::timeout_seconds, 0), "0",
       "Close a client that was idle for this many seconds; 0 for never."},
  };
}

std::vector<Setting> Process() {
  return {
      {"threads", kAtStart, Integer(&Settings::threads, 1, kMaxThreads), "the usable cores",
       "Shard threads. The default respects CPU affinity and a container's "
       "quota. Stored data opens with any count.",
       "", DefaultThreads},
      {"databases", kAtStart, Integer(&Settings::databases, 1, 4096), "16",
       "Databases that `SELECT` can choose from."},
      {"stream-node-max-entries", kShared,
       Integer(&Settings::stream_node_max_entries, 0, INT64_MAX), "100",
       "Entries in a stream's block, the step of trimming with `~`; 0 for all that fit 4 KB."},
      {"pidfile", kAtStart, Path(&Settings::pidfile), "", "Write the process ID to this file."},
      {"loglevel", kLive,
       Choice(&Settings::loglevel, {{"debug", LogLevel::kDebug},
                                    {"verbose", LogLevel::kVerbose},
                                    {"notice", LogLevel::kNotice},
                                    {"warning", LogLevel::kWarning},
                                    {"nothing", LogLevel::kNothing}}),
       "notice", "The least severe messages to log."},
      {"logfile", kAtStart, Path(&Settings::logfile), "",
       "Log to this file instead of standard output."},
  };
}

std::vector<Setting> Access() {
  return {
      {"requirepass", kShared, Text(&Settings::requirepass), "", "Password of the default user."},
      {"aclfile", kAtStart, Path(&Settings::aclfile), "",
       "File of users, for `ACL LOAD` and `ACL SAVE`. It rules out `user` lines."},
      {"acllog-max-len", kLive, Integer(&Settings::acllog_max_len, 0, INT64_MAX), "128",
       "Entries that `ACL LOG` keeps."},
      {"acl-pubsub-default", kShared,
       Choice(&Settings::acl_pubsub_default, {{"allchannels", ChannelDefault::kAllChannels},
                                              {"resetchannels", ChannelDefault::kResetChannels}}),
       "resetchannels", "Channels that a new user may use."},
  };
}

std::vector<Setting> Tls() {
  return {
      {"tls-port", kAtStart, Integer(&Settings::tls_port, 0, UINT16_MAX), "0",
       "TCP port for clients that speak TLS; 0 for none."},
      {"tls-cert-file", kLive, Path(&Settings::tls_cert_file), "",
       "The node's certificate, followed by any intermediate ones. All these files are PEM, start "
       "in `dir` if relative, and are read again when they change."},
      {"tls-key-file", kLive, Path(&Settings::tls_key_file), "", "Its private key."},
      {"tls-key-file-pass", kLive, Text(&Settings::tls_key_file_pass), "",
       "The key's passphrase, if it has one."},
      {"tls-client-cert-file", kLive, Path(&Settings::tls_client_cert_file), "",
       "Another certificate for the connections that this node makes to other nodes."},
      {"tls-client-key-file", kLive, Path(&Settings::tls_client_key_file), "", "Its private key."},
      {"tls-client-key-file-pass", kLive, Text(&Settings::tls_client_key_file_pass), "",
       "That key's passphrase."},
      {"tls-ca-cert-file", kLive, Path(&Settings::tls_ca_cert_file), "",
       "Authorities whose certificates are accepted from clients and other nodes."},
      {"tls-ca-cert-dir", kLive, Path(&Settings::tls_ca_cert_dir), "",
       "A folder of such authorities, prepared with `openssl rehash`."},
      {"tls-auth-clients", kLive,
       Choice(&Settings::tls_auth_clients, {{"no", TlsCheck::kNone},
                                            {"yes", TlsCheck::kRequired},
                                            {"optional", TlsCheck::kIfGiven}}),
       "yes", "Whether clients need a certificate. With `optional`, one that is given is checked."},
      {"tls-replication", kAtStart, YesNo(&Settings::tls_replication), "no",
       "Speak only mutual TLS with other nodes. `tls-port`, if set, then takes the place of `port` "
       "in `peers` and for the ports that derive from it. `port 0` with a `tls-port` implies it."},
      {"tls-cluster", kAtStart, YesNo(&Settings::tls_cluster), "no",
       "The same as `tls-replication`: groups and clusters use one port for peers."},
      {"tls-protocols", kLive, ManyWords(Text(&Settings::tls_protocols)), "",
       "Versions for clients and HTTP, with spaces between; empty for `TLSv1.2 TLSv1.3`."},
      {"tls-ciphers", kLive, Text(&Settings::tls_ciphers), "",
       "Ciphers up to TLS 1.2, in OpenSSL's notation; empty for its default."},
      {"tls-ciphersuites", kLive, Text(&Settings::tls_ciphersuites), "", "The same for TLS 1.3."},
      {"tls-prefer-server-ciphers", kLive, YesNo(&Settings::tls_prefer_server_ciphers), "no",
       "Choose by the order of those lists instead of the client's."},
      {"tls-dh-params-file", kLive, Path(&Settings::tls_dh_params_file), "",
       "Parameters for the DHE ciphers; empty for OpenSSL's own."},
      {"tls-session-caching", kLive, YesNo(&Settings::tls_session_caching), "yes",
       "Let clients resume a session, which spares most of a handshake."},
      {"tls-session-cache-size", kLive, Integer(&Settings::tls_session_cache_size, 0), "20480",
       "Sessions that are remembered; 0 for no limit."},
      {"tls-session-cache-timeout", kLive, Integer(&Settings::tls_session_cache_timeout_seconds, 0),
       "300", "Seconds for which a session can be resumed."},
      {"tls-handshake-timeout", kLive, Integer(&Settings::tls_handshake_timeout_seconds, 1), "10",
       "Close a client whose handshake takes more seconds than this."},
  };
}

std::vector<Setting> ClientLimits() {
  return {
      {"maxclients", kLive, Integer(&Settings::maxclients, 1), "10000",
       "Clients that may be connected at once."},
      {"proto-max-bulk-len", kShared,
       Size(&Settings::proto_max_bulk_len, kMebibyte, 512 * kMebibyte), "512mb",
       "Largest argument of a command, from 1mb to 512mb."},
      {"client-query-buffer-limit", kLive,
       Size(&Settings::client_query_buffer_limit, kMebibyte, INT64_MAX), "1gb",
       "Close a client with more input than this waiting to run."},
      {"client-output-buffer-limit", kLive, ClientOutputLimits(),
       "normal 1gb 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60",
       "Close a client whose unsent output passes the hard size, or stays above the soft size for "
       "that many seconds; 0 for no limit. Redis has no limit for `normal` by default."},
      {"maxmemory-clients", kLive, ClientMemory(), "20% of the container's or machine's memory",
       "Limit on all clients' buffers together. A percentage is of `maxmemory`, if that is set. "
       "With 0 they count towards `maxmemory` instead, as in Redis.",
       "", DefaultClientMemory},
  };
}

std::vector<Setting> Memory() {
  using enum EvictionPolicy;
  return {
      {"maxmemory", kShared, Size(&Settings::maxmemory), "60% of the container's limit, or else 0",
       "Limit on the node's data; 0 for none.", "", DefaultMaxMemory},
      {"maxmemory-policy", kShared,
       Choice(&Settings::maxmemory_policy, {{"volatile-lru", kVolatileLru},
                                            {"volatile-lfu", kVolatileLfu},
                                            {"volatile-random", kVolatileRandom},
                                            {"volatile-ttl", kVolatileTtl},
                                            {"allkeys-lru", kAllKeysLru},
                                            {"allkeys-lfu", kAllKeysLfu},
                                            {"allkeys-random", kAllKeysRandom},
                                            {"noeviction", kNoEviction}}),
       "noeviction", "Which keys to evict at the limit. With none to evict, writes get `OOM`."},
      {"maxmemory-samples", kShared, Integer(&Settings::maxmemory_samples, 1, 64), "5",
       "Keys compared to choose one to evict."},
      {"lfu-log-factor", kShared, Integer(&Settings::lfu_log_factor, 0), "10",
       "The higher, the more uses it takes to raise a key's frequency counter."},
      {"lfu-decay-time", kShared, Integer(&Settings::lfu_decay_minutes, 0), "1",
       "Idle minutes that lower a key's frequency counter by one; 0 for never."},
  };
}

std::vector<Setting> CacheProtection() {
  return {
      {"cache-max-leases", kShared, Integer(&Settings::cache_max_leases, 1), "100000",
       "Fill leases that may be out at once. Past it, `CACHE.GET` of a missing key gets an error."},
      {"cache-max-lease-memory", kShared, Size(&Settings::cache_max_lease_memory, 1024), "64mb",
       "The same for their memory: each takes its key's length and 200 bytes."},
      {"ttl-spread-keys", kShared, Patterns(&Settings::ttl_spread_keys), "",
       "Keys that match one of these glob patterns get a random addition to each relative TTL."},
      {"ttl-spread-percent", kShared, Integer(&Settings::ttl_spread_percent, 0, 100), "10",
       "The largest such addition, as a share of the TTL."},
  };
}

std::vector<Setting> Persistence() {
  return {
      {"dir", kAtStart, AbsolutePath(&Settings::dir), ".",
       "Folder for the log and snapshots. A relative `logfile`, `pidfile`, `aclfile` or "
       "`unixsocket` starts here."},
      {"appendonly", kLive, YesNo(&Settings::appendonly), "yes",
       "Log every write. With `no`, a crash loses all since the last snapshot; only a single node "
       "allows it. Redis's default, and its stock file, say `no`."},
      {"appendfsync", kShared,
       Choice(&Settings::appendfsync, {{"everysec", AppendFsync::kEverySec},
                                       {"always", AppendFsync::kAlways},
                                       {"no", AppendFsync::kNo}}),
       "always",
       "`always` acknowledges a write once a majority has synced it. `everysec` does so once a "
       "majority has handed it to the OS, so only power loss can take the newest writes. `no` "
       "does not wait for replicas, so a failover can too."},
      {"save", kLive,
       ManyWords(Field("seconds changes ...", &Settings::save, ParseSaveRules, FormatSaveRules)),
       "",
       "Take a snapshot after that many seconds, given that many writes. The log takes its own "
       "snapshots as it grows; with `appendonly no` the default is `3600 1 300 100 60 10000`."},
  };
}

std::vector<Setting> Groups() {
  return {
      {"peers", kAtStart,
       ManyWords(Field("host:port,...", &Settings::peers, ParsePeerList, FormatPeerList)), "",
       "Client addresses of the group's members, this node's included."},
      {"announce", kAtStart, Announce(), "",
       "This node's address as others reach it, for a node that cannot find itself in `peers`."},
      {"peer-secret", kSecret, Text(&Settings::peer_secret), "",
       "Secret that peers prove to each other. `CONFIG GET` does not show it."},
      {"peer-secret-file", kAtStart, Path(&Settings::peer_secret_file), "",
       "File that holds the secret, which keeps it out of the process list."},
      {"sentinel-port", kAtStart, Integer(&Settings::sentinel_port, -1, UINT16_MAX), "-1",
       "Port for the Sentinel protocol; -1 for `port` + 20000 on a group member, 0 for none."},
      {"primary-port", kAtStart, Integer(&Settings::primary_port, 0, UINT16_MAX), "0",
       "A second port for clients, for a proxy or load balancer that may take a replica for the "
       "primary: any other node closes a connection there at its first request. 0 for none."},
      {"group-name", kAtStart, Word(&Settings::group_name), "mymaster",
       "The name that Sentinel clients ask for."},
      {"replica-priority", kLive, Integer(&Settings::replica_priority, 0), "100",
       "Members with a lower number are preferred as primary, where that is safe; 0 asks not to be "
       "primary.",
       "slave-priority"},
      {"failover-timeout", kShared, Integer(&Settings::failover_timeout_ms, 200, 5000), "400",
       "Milliseconds of silence after which the members replace their primary. The rest of the "
       "group's timing scales with it. Raise it for distant members, to six times their round trip "
       "or more."},
      {"replicaof", kAtStart, ReplicaOf(), "", "Follow this node as a non-voting read replica.",
       "slaveof"},
      {"masterauth", kLive, Text(&Settings::masterauth), "",
       "Password that a read replica gives to the node that it follows.", "primaryauth"},
      {"masteruser", kLive, Text(&Settings::masteruser), "",
       "User that goes with `masterauth`; empty for the default user.", "primaryuser"},
      {"replica-serve-stale-data", kLive, YesNo(&Settings::replica_serve_stale_data), "no",
       "Whether a replica that has lost its primary goes on serving reads. Redis's default is "
       "`yes`.",
       "slave-serve-stale-data"},
      {"min-replicas-to-write", kShared, Integer(&Settings::min_replicas_to_write, 0), "0",
       "Replicas without which the primary takes no writes. It needs a majority anyway, so this "
       "may be at most half the voters: 1 of 3, or 2 of 5. A group that shrinks below that answers "
       "writes with `NOREPLICAS`.",
       "min-slaves-to-write"},
      {"min-replicas-max-lag", kShared, Integer(&Settings::min_replicas_max_lag_seconds, 0), "10",
       "Seconds that those replicas may be silent; 0 turns `min-replicas-to-write` off. A primary "
       "resigns after 1.5 times `failover-timeout` without them, so any longer time holds.",
       "min-slaves-max-lag"},
  };
}

std::vector<Setting> Locks() {
  return {
      {"lock-max-holders", kShared, Integer(&Settings::lock_max_holders, 1), "100000",
       "Holders of all locks together, and so also the most locks."},
      {"lock-max-sharers", kShared, Integer(&Settings::lock_max_sharers, 1, 10'000), "1000",
       "Holders of one shared lock."},
      {"lock-max-waiters", kShared, Integer(&Settings::lock_max_waiters, 0), "10000",
       "Clients that may wait for locks at once."},
      {"lock-max-name-len", kShared, Integer(&Settings::lock_max_name_len, 1, 65'536), "512",
       "Bytes in a lock's name, and in an owner."},
      {"lock-remembered-requests", kShared, Integer(&Settings::lock_remembered_requests, 1, 1024),
       "16", "The latest `REQUEST` ids that are remembered for each owner of each lock."},
      {"lock-remembered-owners", kShared, Integer(&Settings::lock_remembered_owners, 1), "100000",
       "Former holders whose `REQUEST` ids are remembered, for a minute each."},
      {"lock-without-log", kLive, YesNo(&Settings::lock_without_log), "no",
       "Grant locks under `appendonly no` too, though a restart then forgets their holders."},
  };
}

std::vector<Setting> ClusterMode() {
  const auto nodes = [](std::string_view text) { return ParseNodeList(text, 1000); };
  const auto host = [](std::string Settings::*field) {
    return Field("host", field, ParseOptionalHost, [](const std::string& text) { return text; });
  };
  return {
      {"cluster-enabled", kAtStart, YesNo(&Settings::cluster_enabled), "no",
       "Serve only the slots that this node's group owns, and redirect clients for the others."},
      {"cluster-nodes", kAtStart,
       ManyWords(Field("host:port,...", &Settings::cluster_nodes, nodes, FormatPeerList)), "",
       "Client addresses of all nodes, group by group, for a cluster that forms by itself. It "
       "replaces `peers`. Groups that are appended later join without slots."},
      {"cluster-group-size", kAtStart, Integer(&Settings::cluster_group_size, 1, 7), "3",
       "How many consecutive entries of `cluster-nodes` make a group."},
      {"cluster-announce-ip", kAtStart, host(&Settings::cluster_announce_ip), "",
       "The address that clients are given for this node, if not the one that its peers use."},
      {"cluster-announce-port", kAtStart, Integer(&Settings::cluster_announce_port, 0, UINT16_MAX),
       "0", "The same for its port; 0 for the one that its peers use."},
      {"cluster-announce-tls-port", kAtStart,
       Integer(&Settings::cluster_announce_tls_port, 0, UINT16_MAX), "0",
       "The same for clients that speak TLS. If it is 0 and peers use `tls-port`, "
       "`cluster-announce-port` is for those clients."},
      {"cluster-announce-hostname", kAtStart, host(&Settings::cluster_announce_hostname), "",
       "A name that clients are given for this node, beside its address."},
      {"cluster-preferred-endpoint-type", kLive,
       Choice(&Settings::cluster_preferred_endpoint_type,
              {{"ip", EndpointType::kIp},
               {"hostname", EndpointType::kHostname},
               {"unknown-endpoint", EndpointType::kUnknown}}),
       "ip",
       "What this node names others by in `MOVED` and `CLUSTER SLOTS`. `hostname` falls back to "
       "the address of a node that announces none."},
  };
}

std::vector<Setting> Scripts() {
  return {
      {"busy-reply-threshold", kShared, Integer(&Settings::busy_reply_threshold_ms, 0, INT64_MAX),
       "5000", "Milliseconds that a script may run before other clients get `BUSY`.",
       "lua-time-limit"},
      {"lua-memory-limit", kShared, Size(&Settings::lua_memory_limit, kMebibyte), "1gb",
       "A script that needs more memory than this fails."},
  };
}

std::vector<Setting> Introspection() {
  return {
      {"notify-keyspace-events", kShared,
       Field("letters", &Settings::notify_keyspace_events, ParseKeyspaceEvents,
             FormatKeyspaceEvents),
       "", "Events to publish, by Redis's letters: `K` or `E`, and any of `Ag$lshzxetdmnoc`."},
      {"tracking-table-max-keys", kShared,
       Integer(&Settings::tracking_table_max_keys, 0, INT64_MAX), "1000000",
       "Keys remembered for `CLIENT TRACKING`; 0 for no limit."},
      {"slowlog-log-slower-than", kLive,
       Integer(&Settings::slowlog_log_slower_than_us, -1, INT64_MAX), "10000",
       "Microseconds from which a command enters `SLOWLOG`; -1 for never.",
       "commandlog-execution-slower-than"},
      {"slowlog-max-len", kLive, Integer(&Settings::slowlog_max_len, 0, INT64_MAX), "128",
       "Entries that `SLOWLOG` keeps.", "commandlog-slow-execution-max-len"},
      {"latency-monitor-threshold", kLive,
       Integer(&Settings::latency_monitor_threshold_ms, 0, INT64_MAX), "0",
       "Milliseconds from which `LATENCY` records an event; 0 for never."},
      {"latency-tracking", kLive, YesNo(&Settings::latency_tracking), "yes",
       "Keep a histogram of each command's times, for `INFO latencystats`, `LATENCY HISTOGRAM`, "
       "the dashboard and the metric `command_duration_seconds`."},
      {"latency-tracking-info-percentiles", kLive,
       ManyWords(Field("percent ...", &Settings::latency_tracking_info_percentiles,
                       ParsePercentiles, FormatPercentiles)),
       "50 99 99.9", "The percentiles that `INFO latencystats` gives."},
  };
}

std::vector<Setting> FindingTrouble() {
  return {
      {"hotkeys-sample-ratio", kLive, Integer(&Settings::hotkeys_sample_ratio, 0, 100'000), "200",
       "One request in this many is sampled to find hot keys; 0 for none."},
      {"hotkeys-requests-per-second", kLive, Integer(&Settings::hotkeys_requests_per_second, 1),
       "500", "The rate from which a key is hot."},
      {"hotkeys-window", kLive, Integer(&Settings::hotkeys_window_seconds, 1, 3600), "10",
       "A key's rate is that of the last half to whole of this many seconds."},
      {"bigkeys-string-bytes", kLive, Size(&Settings::bigkeys_string_bytes), "10kb",
       "A longer string is a big key."},
      {"bigkeys-elements", kLive, Integer(&Settings::bigkeys_elements, 0, INT64_MAX), "5000",
       "A collection with more elements is a big key."},
      {"bigkeys-collection-bytes", kLive, Size(&Settings::bigkeys_collection_bytes), "10mb",
       "A collection that takes more memory is a big key."},
      {"big-batch-size", kLive, Integer(&Settings::big_batch_size, 16, INT64_MAX), "1000",
       "A request with more arguments, or a transaction with more commands, is reported as "
       "oversized. It still runs."},
  };
}

std::vector<Setting> Http() {
  return {
      {"http-port", kAtStart, Integer(&Settings::http_port, -1, UINT16_MAX), "-1",
       "Port for metrics, probes and the dashboard; 0 for none. -1 is `port` + 3000, if that is "
       "free."},
      {"http-bind", kAtStart, ManyWords(Text(&Settings::http_bind)), "127.0.0.1",
       "Addresses for that port, written as for `bind`."},
      {"http-tls", kAtStart, YesNo(&Settings::http_tls), "no",
       "Speak only HTTPS on that port, with `tls-cert-file`. Its clients need no certificate."},
      {"http-hosts", kLive, Text(&Settings::http_hosts), "",
       "Names under which the dashboard may be opened, with commas between. IP addresses, "
       "`localhost` and the node's announced name need not be listed."},
  };
}

}  // namespace

const std::vector<SettingSection>& SettingSections() {
  static const std::vector<SettingSection> sections = {
      {"Network", Network()},
      {"Process", Process()},
      {"Access", Access()},
      {"TLS", Tls()},
      {"Limits on clients", ClientLimits()},
      {"Memory", Memory()},
      {"Cache protection", CacheProtection()},
      {"Persistence", Persistence()},
      {"Replica groups", Groups()},
      {"Locks", Locks()},
      {"Cluster", ClusterMode()},
      {"Scripts", Scripts()},
      {"Notification and introspection", Introspection()},
      {"Finding trouble", FindingTrouble()},
      {"HTTP", Http()},
      FixedSettings(),
      InertSettings(),
  };
  return sections;
}

const std::vector<const Setting*>& AllSettings() {
  static const std::vector<const Setting*> all = [] {
    std::vector<const Setting*> rows;
    for (const SettingSection& section : SettingSections()) {
      for (const Setting& setting : section.settings) rows.push_back(&setting);
    }
    return rows;
  }();
  return all;
}

const Setting* FindSetting(std::string_view name) {
  const std::string wanted = LowerCaseSetting(name);
  for (const Setting* setting : AllSettings()) {
    if (setting->name == wanted || (!wanted.empty() && setting->alias == wanted)) return setting;
  }
  return nullptr;
}

}  // namespace holdfast
