#include "replication/group/status_reporter.h"

#include "base/address.h"
#include "replication/group/copy_counter.h"

namespace holdfast {
namespace {

using consensus::Core;

int64_t Milliseconds(consensus::Duration time) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(time).count();
}

int64_t MillisecondsSince(consensus::Time then) { return Milliseconds(BootTime() - then); }

// Without what changes as the log merely grows, or with the load.
GroupStatus Outline(const GroupStatus& status) {
  GroupStatus outline{.role = status.role,
                      .group_id = status.group_id,
                      .term = status.term,
                      .primary = status.primary,
                      .link_up = status.link_up,
                      .source = status.source,
                      .members = status.members,
                      .misplaced = status.misplaced};
  for (MemberStatus& member : outline.members) {
    member.synced_index = 0;
    member.silent_ms = 0;
    if (member.readiness < Readiness::kLoading) member.readiness = Readiness::kReady;
  }
  return outline;
}

}  // namespace

GroupStatus StatusReporter::status() const {
  GroupStatus status;
  const LogView view = from_.driver.Inspect([&](const LogView& now, const Core& core) {
    status.last_term = core.log().last().term;
    status.log_bytes = LogBytesAfter(core.log(), from_.store, now.snapshot);
    return now;
  });
  const Upstream::State upstream = from_.upstream.state();
  const Applier::Progress progress = from_.applier.progress(view);
  status.group_id = view.group_id == 0 ? "" : IdText(view.group_id);
  status.node_id = IdText(view.node_id);
  status.term = view.term;
  status.last_index = view.last;
  status.commit_index = view.commit;
  status.primary =
      view.failed && !view.alone && !view.following ? PrimaryByPeers() : PrimaryAddress();
  status.source = upstream.source;
  status.full_sync_running = upstream.full_sync || from_.mesh.receiving_snapshot();
  status.loaded_bytes = progress.loaded_bytes;
  status.bytes_to_load = progress.bytes_to_load;
  status.disk_ok = !view.failed && !from_.disk_watch.short_of_space();

  const bool leads = from_.primary.active() && (view.leading || view.alone);
  status.applied_index = leads ? view.commit : progress.applied;
  status.failover = from_.handover.state();
  status.misplaced = from_.placement.refusal().message();
  if (!status.misplaced.empty()) {
    status.role = Role::kForming;
    status.primary.reset();
  } else if (leads) {
    status.role = Role::kPrimary;
  } else if (view.following) {
    status.role = Role::kReplica;
    status.link_up = upstream.link_up && progress.current;
    if (status.link_up) status.link_silent_ms = MillisecondsSince(upstream.heard_at);
  } else if (view.group_id != 0) {
    const bool led = view.leader != consensus::kNobody && !view.leading;
    status.role = led ? Role::kReplica : Role::kCandidate;
    // One that is back from an absence or a wipe first makes up for it.
    const Route::Contact leader = from_.mesh.ContactOf(view.leader);
    const bool caught_up = progress.applied >= leader.commit_when_met;
    status.link_up = led && status.primary && progress.current && caught_up &&
                     !status.full_sync_running && !view.damaged &&
                     view.readiness != Readiness::kLoading;
    if (status.link_up) status.link_silent_ms = MillisecondsSince(leader.heard_at);
  }
  // Not even stale reads: its nil would be taken for the group's answer.
  if (status.misplaced.empty() && !view.following && !view.alone && view.commit == 0) {
    status.misplaced = "MASTERDOWN This node has none of its group's data yet.";
  }
  DescribeMembers(status);
  DescribeReadReplicas(status);
  DescribeStorage(status);
  return status;
}

std::optional<Address> StatusReporter::PrimaryAddress() const {
  const LogView view = from_.driver.view();
  if (view.following) return from_.upstream.state().primary;
  if (view.leading || view.alone) {
    return from_.primary.active() ? std::optional(from_.local.address()) : std::nullopt;
  }
  const Route::Contact leader = from_.mesh.ContactOf(view.leader);
  const bool serves = leader.card && leader.card->serving && leader.card->term == view.term;
  return serves ? AddressFromText(leader.address) : std::nullopt;
}

std::optional<Address> StatusReporter::PrimaryByPeers() const {
  std::optional<Address> primary;
  consensus::Term newest = from_.driver.view().term;
  const consensus::Configuration members = from_.driver.configuration();
  for (const consensus::Member& member : members.members) {
    const Route::Contact contact = from_.mesh.ContactOf(member.id);
    const bool serves = contact.card && contact.card->serving && from_.mesh.Reachable(member.id);
    if (!serves || contact.card->term < newest) continue;
    newest = contact.card->term;
    primary = AddressFromText(contact.address);
  }
  return primary;
}

void StatusReporter::DescribeMembers(GroupStatus& status) const {
  consensus::Configuration members;
  std::vector<consensus::Peer> peers;
  const LogView view = from_.driver.Inspect([&](const LogView& now, const Core& core) {
    if (!now.following) members = core.configuration();
    peers.assign(core.peers().begin(), core.peers().end());
    return now;
  });
  const MemberStatus self{.id = status.node_id,
                          .address = from_.local.address(),
                          .sentinel_port = from_.local.sentinel_port(),
                          .self = true,
                          .voter = members.IsVoter(view.node_id),
                          .read_replica = view.following,
                          .reachable = true,
                          .priority = static_cast<int>(from_.local.priority()),
                          .synced_index = view.synced,
                          .label = from_.options.label,
                          .revision = kRevision,
                          .damaged = view.damaged,
                          .readiness = view.readiness};
  if (members.Find(view.node_id) == nullptr) status.members.push_back(self);
  for (const consensus::Member& member : members.members) {
    if (member.id == view.node_id) {
      status.members.push_back(self);
      continue;
    }
    const Route::Contact contact = from_.mesh.ContactOf(member.id);
    const Card card = contact.card.value_or(Card());
    MemberStatus other{.id = IdText(member.id),
                       .address = AddressFromText(member.address).value_or(Address()),
                       .sentinel_port = card.sentinel_port,
                       .voter = member.voter,
                       .reachable = from_.mesh.Reachable(member.id),
                       .priority = static_cast<int>(card.priority),
                       .silent_ms = MillisecondsSince(contact.heard_at),
                       .label = card.label,
                       .revision = card.revision,
                       .readiness = card.readiness};
    for (const consensus::Peer& peer : peers) {
      if (peer.id != member.id) continue;
      other.synced_index = peer.synced_index;
      other.damaged = peer.damaged();
      other.counts_for_wait = CopyCounter::Counts(peer, view, BootTime()) &&
                              card.readiness != Readiness::kDiskFailed &&
                              peer.flow != consensus::Peer::Flow::kSnapshot;
    }
    status.members.push_back(std::move(other));
  }
}

void StatusReporter::DescribeReadReplicas(GroupStatus& status) const {
  const auto add = [&](const Card& card, consensus::Index synced,
                       consensus::Time heard_at) -> MemberStatus& {
    status.members.push_back({.id = IdText(card.node_id),
                              .address = AddressFromText(card.address).value_or(Address()),
                              .read_replica = true,
                              .synced_index = synced,
                              .silent_ms = MillisecondsSince(heard_at),
                              .readiness = card.readiness});
    return status.members.back();
  };
  for (const Feeds::Reader& reader : from_.feeds.readers()) {
    MemberStatus& replica = add(reader.card, reader.synced, reader.heard_at);
    replica.counts_for_wait = replica.reachable = reader.in_step;
  }
  for (const MissingReplicas::Replica& replica : from_.feeds.missing()) {
    add(replica.card, replica.synced, replica.heard_at).missing = true;
  }
}

void StatusReporter::DescribeStorage(GroupStatus& status) const {
  const SnapshotInfo snapshot = from_.store.contents().snapshot;
  const Snapshotter::Stats stats = from_.snapshotter.stats();
  status.logging = from_.primary.wants_logging();
  status.snapshot_bytes = snapshot.stored_bytes;
  status.snapshots_taken = stats.taken;
  status.last_snapshot_unix_s = snapshot.unix_s;
  status.snapshot_running = stats.running;
  if (stats.began_at) status.running_snapshot_ms = MillisecondsSince(*stats.began_at);
  if (stats.last_took) status.last_snapshot_ms = Milliseconds(*stats.last_took);
  status.last_snapshot_ok = stats.last_ok;
  status.snapshots_failed_in_a_row = stats.failed_in_a_row;
}

void StatusReporter::Publish() {
  const std::lock_guard lock(mutex_);
  const GroupStatus now = status();
  GroupStatus outline = Outline(now);
  if (published_ == outline) return;
  published_ = std::move(outline);
  machine_.StatusChanged(now);
}

}  // namespace holdfast
