#include "node/config/group_options.h"

#include <fmt/core.h>

#include <chrono>

namespace holdfast {
namespace {

constexpr int kSentinelPortOffset = 20000;

Address ToAddress(const HostPort& address) { return {address.host, address.port}; }

Durability DurabilityIn(const Settings& settings) {
  if (settings.appendfsync == AppendFsync::kAlways) return Durability::kMajoritySynced;
  return settings.appendfsync == AppendFsync::kEverySec ? Durability::kMajorityWritten
                                                        : Durability::kPrimaryWritten;
}

}  // namespace

GroupPasswords PasswordsIn(const Settings& settings) {
  const bool has_users = !settings.aclfile.empty() || !settings.users.empty();
  return {{settings.requirepass},
          settings.masteruser,
          settings.masterauth,
          has_users && settings.requirepass.empty()};
}

Result<uint16_t> SentinelPort(const Settings& settings) {
  if (settings.sentinel_port >= 0) return settings.sentinel_port;
  // Sentinel clients would be sent to a node that has only some of the keys.
  if (settings.cluster_enabled) return 0;
  const uint16_t port = MainPort(settings);
  if (port + kSentinelPortOffset <= UINT16_MAX) return port + kSentinelPortOffset;
  if (settings.peers.empty()) return 0;
  return Error(
      fmt::format("port {} leaves no room for the Sentinel port at {} above it: set sentinel-port",
                  port, kSentinelPortOffset));
}

std::string BindAddress(std::string_view entry) {
  if (entry.starts_with('-')) entry.remove_prefix(1);
  return std::string(entry == "*" ? "0.0.0.0" : entry == "::*" ? "::" : entry);
}

Result<GroupOptions> GroupOptionsFor(const Settings& settings) {
  GroupOptions options;
  options.dir = settings.dir;
  options.logging = settings.appendonly;
  options.durability = DurabilityIn(settings);
  for (const std::string& entry : settings.bind) options.bind.push_back(BindAddress(entry));
  options.port = MainPort(settings);
  TRY(options.sentinel_port, SentinelPort(settings));
  if (settings.announce) options.announce = ToAddress(*settings.announce);
  for (const HostPort& peer : settings.peers) options.peers.push_back(ToAddress(peer));
  if (settings.replicaof) options.replica_of = ToAddress(*settings.replicaof);
  TRY(options.peer_secret, PeerSecret(settings));
  options.protected_mode = settings.protected_mode;
  options.priority = settings.replica_priority;
  options.failover_timeout = std::chrono::milliseconds(settings.failover_timeout_ms);
  options.passwords = PasswordsIn(settings);
  return options;
}

void UpdateGroup(Group& group, const Settings& former, const Settings& changed) {
  if (changed.appendfsync != former.appendfsync) group.SetDurability(DurabilityIn(changed));
  if (MainPort(changed) != MainPort(former)) {
    const Result<uint16_t> sentinel_port = SentinelPort(changed);
    group.SetPorts(MainPort(changed), sentinel_port.ok() ? *sentinel_port : 0);
  }
  if (changed.replica_priority != former.replica_priority)
    group.SetPriority(changed.replica_priority);
  if (changed.failover_timeout_ms != former.failover_timeout_ms) {
    group.SetFailoverTimeout(std::chrono::milliseconds(changed.failover_timeout_ms));
  }
}

}  // namespace holdfast
