#include "replication/group.h"

#include <fmt/core.h>

#include <algorithm>

#include "replication/address.h"
#include "replication/replica_group.h"
#include "replication/stored_form.h"

namespace holdfast {
namespace {

Status CheckOptions(const GroupOptions& options) {
  if (options.peers.empty()) return Ok();
  if (options.replica_of) return Error("--peers and --replicaof exclude each other");
  if (!options.logging) return Error("a member of a group needs appendonly yes");
  const auto own_port = [&](const Address& peer) { return peer.port == options.port; };
  if (!options.announce && std::none_of(options.peers.begin(), options.peers.end(), own_port)) {
    return Error(
        fmt::format("--peers must list this node too, but no entry has its port {}; if "
                    "others reach it at another port, name it with --announce",
                    options.port));
  }
  for (const Address& peer : options.peers) {
    TRY(PeerPortOf(peer.port));
    if (std::count(options.peers.begin(), options.peers.end(), peer) > 1) {
      return Error(fmt::format("--peers lists {} twice", AddressText(peer)));
    }
  }
  return Ok();
}

// Copies of a single node's directory would all go on in the same next term, and a read replica
// could not tell their entries apart.
void SkipTerms(consensus::StoredState& stored, consensus::NodeId self) {
  constexpr uint64_t kMaxSkipped = 1 << 16;
  const consensus::Configuration* members = &stored.prefix.configuration;
  for (const consensus::Entry& entry : stored.entries) {
    if (entry.configuration) members = entry.configuration.get();
  }
  if (members->members.size() == 1 && members->IsVoter(self))
    stored.ballot.term += RandomId() % kMaxSkipped;
}

}  // namespace

Result<std::unique_ptr<Group>> Group::Open(GroupOptions options, StateMachine& machine) {
  TRY(CheckOptions(options));
  if (!options.peers.empty()) TRY(CheckProtected(options));
  auto disk = std::make_unique<Disk>();
  TRY(auto store,
      Store::Open(options.disk != nullptr ? *options.disk : *disk, options.dir, RandomId()));
  TRY(consensus::StoredState stored, LoadStoredState(*store));
  SkipTerms(stored, store->contents().identity.node_id);
  auto group = std::make_unique<ReplicaGroup>(std::move(options), std::move(disk), std::move(store),
                                              std::move(stored), machine);
  TRY(group->Listen());
  return group;
}

}  // namespace holdfast
