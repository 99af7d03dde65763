// What one Redis or Valkey says of its place in replication. Any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/keyspace/slot_set.h"
#include "tools/cli/remote.h"

namespace holdfast::cli {

struct SourceNode {
  HostPort address;
  std::string history;           // Its replication ID.
  std::string previous_history;  // The one that it took over from, or empty.
  uint64_t offset = 0;           // Where its stream ends.
  uint64_t backlog_start = 0;    // The first byte that a replica can still ask for.
  bool is_primary = false;
  std::optional<HostPort> upstream;  // Of a replica.
  bool upstream_linked = false;
  std::vector<HostPort> replicas;  // Those that are connected, and have a port.
  bool counts_replicas = false;    // min-replicas-to-write is in effect.
  bool clustered = false;
  bool has_subscribers = false;
  bool has_blocked_clients = false;  // As those that CLIENT PAUSE holds are.
};

// On a connection of its own, so it tells an idle source from a link that has silently died.
Result<SourceNode> AskSourceNode(const Remote& node);

// Whether its min-replicas-to-write asks for far more replicas than it could have. An error if it
// does not say. `node` is what it has just said of itself.
Result<bool> RefusesWrites(const Remote& primary, const SourceNode& node);

// A Redis Cluster, as one of its primaries sees it.
struct ClusterView {
  SlotSet slots;  // Its own.
  bool moving_slots = false;
  // It reaches all other primaries. So none has taken its place, and no failure has made it idle.
  bool whole = false;
};

Result<ClusterView> AskClusterView(const Remote& primary);

// For an address that a source has named. Nothing unless it is fit to dial and to print.
std::optional<HostPort> NamedAddress(std::string_view host, std::string_view port);

}  // namespace holdfast::cli
