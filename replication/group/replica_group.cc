#include "replication/group/replica_group.h"

#include <fmt/core.h>

namespace holdfast {

using consensus::Core;
using consensus::Index;
using namespace std::chrono_literals;

ReplicaGroup::ReplicaGroup(GroupOptions options, std::unique_ptr<Disk> disk,
                           std::unique_ptr<Store> store, consensus::StoredState stored,
                           StateMachine& machine)
    : options_(std::move(options)),
      machine_(machine),
      disk_(std::move(disk)),
      store_(std::move(store)),
      driver_(*store_, std::move(stored),
              {.seed = RandomId(),
               .priority = static_cast<uint32_t>(options_.priority),
               .timing = {options_.failover_timeout}},
              options_.replica_of.has_value()),
      persister_(*store_, driver_),
      snapshotter_(*store_, driver_, persister_),
      primary_(driver_, persister_, snapshotter_, machine, options_.logging),
      arrivals_(machine),
      applier_(*store_, driver_, snapshotter_, primary_, arrivals_, keys_, machine),
      disk_watch_(*store_, driver_, persister_, snapshotter_, primary_,
                  options_.snapshot_floor_bytes),
      network_(Network::Make([this](Link& link) { links_.Serve(link); }, options_.tls)),
      local_(options_, *store_, driver_, primary_, *network_),
      mesh_(*store_, driver_, persister_, local_,
            {.deliver = [this](std::string message) { Deliver(std::move(message)); },
             .card_heard = [this] { status_.Publish(); }}),
      keys_(driver_, primary_, local_, mesh_),
      messages_({*store_, driver_, persister_, primary_, applier_, local_, mesh_, machine}),
      feeds_(*store_, driver_, primary_, messages_.outbox(),
             {.primary = [this] { return status_.PrimaryAddress(); },
              .progress =
                  [this] {
                    if (!copies_.idle()) ticker_.Notify();
                  },
              .changed = [this] { ticker_.Notify(); }}),
      upstream_(*store_, driver_, persister_, local_, messages_.inbox(), options_.replica_of,
                [this](std::string message) { Deliver(std::move(message)); }),
      placement_(options_, primary_),
      membership_(options_, driver_, persister_, primary_, local_, mesh_, placement_),
      handover_(driver_, persister_, primary_),
      calls_(Purpose::kCall, options_.answer_call, local_),
      member_calls_(Purpose::kMemberCall, options_.answer_member, local_),
      status_({options_, *store_, driver_, snapshotter_, primary_, applier_, disk_watch_, local_,
               mesh_, feeds_, upstream_, placement_, handover_},
              machine),
      group_changes_(options_, *store_, driver_, persister_, snapshotter_, primary_, local_,
                     upstream_, placement_, status_),
      operations_(driver_, local_, mesh_, feeds_, membership_, handover_, group_changes_),
      copies_(driver_, persister_, primary_, feeds_, [this] { ticker_.Notify(); }),
      links_(options_, local_, membership_,
             {mesh_, feeds_, operations_, calls_, member_calls_, keys_, messages_.calls()},
             [this](const Address& primary) { NoteListed(primary); }),
      readiness_(driver_, primary_, applier_, machine, mesh_),
      ticker_(driver_, persister_, disk_watch_, primary_, local_, readiness_, operations_,
              copies_) {}

bool ReplicaGroup::HasOtherMembers() const {
  const Identity identity = store_->contents().identity;
  return identity.group_id != 0 && identity.followed.empty() &&
         driver_.Inspect([](const LogView& view, const Core& core) {
           return core.configuration().members.size() != 1 ||
                  !core.configuration().IsVoter(view.node_id);
         });
}

Status ReplicaGroup::Listen() {
  const Identity identity = store_->contents().identity;
  const bool member = HasOtherMembers();
  if (member && options_.replica_of) {
    return Error(fmt::format(
        "{} belongs to a member of a group; a read replica needs another --dir", store_->path()));
  }
  if (member && !options_.logging) return Error("a member of a group needs appendonly yes");
  if (!identity.followed.empty() && !options_.peers.empty()) {
    return Error(
        fmt::format("{} is a read replica's copy. To join a group, use an empty --dir; to "
                    "grow one from this copy, first start once without --peers",
                    store_->path()));
  }
  const bool wanted = member || !options_.peers.empty() || options_.answer_call;
  return wanted ? local_.ListenAsMember() : Ok();
}

void ReplicaGroup::Start() {
  primary_.SetDurability(options_.durability);
  driver_.SetHooks(
      {.changed = [this](const LogView& view, const Core& core) { Observe(view, core); },
       .send = std::bind_front(&Mesh::Send, &mesh_),
       .send_snapshot = [this](consensus::SnapshotOrder order) { mesh_.SendSnapshot(order); },
       .needs_flush = [this] { primary_.Notify(); },
       .received =
           [this](const std::vector<StoredEntry>& entries) { arrivals_.Received(entries); }});
  persister_.Start();
  snapshotter_.Start({.offered =
                          [this] {
                            primary_.Notify();
                            driver_.Poke();
                          },
                      .oldest_needed = [this] { return feeds_.OldestNeeded(); }});
  primary_.Start([this] { disk_watch_.LogGrew(); });
  started_ = true;
  ticker_.Start([this] {
    member_calls_.CloseOutdated();
    status_.Publish();
  });
  // The others may need a member's vote or log. A node without them writes nothing until its data
  // has loaded, so that a start which meets damage leaves the only copy as it was.
  const bool joins_early = HasOtherMembers();
  if (joins_early) {
    if (Status opened = disk_watch_.Start(); !opened.ok())
      return machine_.Failed(std::move(opened));
    links_.OpenForLog();
  }
  applier_.OnProgress([this] { messages_.Applied(); });
  applier_.Start([this, joins_early] { return TakePart(joins_early); },
                 [this] {
                   readiness_.Review();
                   status_.Publish();
                   mesh_.Announce();
                   driver_.Poke();
                 });
}

Status ReplicaGroup::TakePart(bool store_is_open) {
  const bool never_used = group_changes_.NeverUsed();
  if (!store_is_open) TRY(disk_watch_.Start());
  TRY(group_changes_.SettleIdentity(never_used));
  messages_.Start();
  links_.Open();
  upstream_.Start();
  membership_.Start();
  operations_.Start();
  status_.Publish();
  return Ok();
}

void ReplicaGroup::Stop() {
  if (stopped_.exchange(true)) return;
  if (!started_) return network_->Shutdown();
  applier_.WindDown();
  handover_.StopWaiting();
  operations_.Stop();
  const bool alone = driver_.view().alone;
  if (alone || !handover_.AtOnce().ok()) primary_.Drain(alone ? 60s : 1s);
  messages_.Finish();

  driver_.Interrupt();
  keys_.AskToStop();
  applier_.Stop();
  membership_.AskToStop();
  upstream_.AskToStop();
  mesh_.AskToStop();
  network_->Shutdown();
  membership_.Stop();
  upstream_.Stop();
  messages_.Stop();
  mesh_.Stop();
  disk_watch_.Stop();
  snapshotter_.Stop();
  primary_.Stop();
  ticker_.Stop();
  persister_.Stop();
  copies_.EndAll();
}

void ReplicaGroup::Observe(const LogView& view, const Core& core) {
  primary_.Observe(view, core);
  arrivals_.Observe(view);
  keys_.Observe(view);
  mesh_.Observe(view, core);
  copies_.Observe(view, core);
  messages_.Observe(view);
}

void ReplicaGroup::SyncSoon() {
  primary_.AfterNextCut([this](std::optional<Index>) { persister_.SyncSoon(); });
}

void ReplicaGroup::Broadcast(std::string message) {
  const auto shared = std::make_shared<const std::string>(std::move(message));
  mesh_.Broadcast(shared);
  feeds_.Broadcast(shared);
}

void ReplicaGroup::Deliver(std::string message) {
  feeds_.Broadcast(std::make_shared<const std::string>(message));
  machine_.Deliver(std::move(message));
}

void ReplicaGroup::NoteListed(const Address& primary) {
  const LogView view = driver_.view();
  if (!view.alone && !view.following) return;
  placement_.NoteListed(primary);
  ticker_.Notify();
}

void ReplicaGroup::OpenSnapshot(std::function<void(Result<std::shared_ptr<PieceReader>>)> done) {
  TakeSnapshot([this, reply = std::move(done)](const Status& taken) {
    Result<std::unique_ptr<PieceReader>> reader = taken.ok() ? store_->ReadSnapshot() : taken;
    reader.ok() ? reply(*std::move(reader)) : reply(reader.status());
  });
}

void ReplicaGroup::SetLogging(bool logging, Done done) {
  const LogView view = driver_.view();
  if (!logging && !view.following && (!view.alone || !feeds_.readers().empty())) {
    return done(Error("a node with replicas or in a group needs its log"));
  }
  primary_.SetLogging(logging, done);
}

void ReplicaGroup::OpenPeerPort(std::string user, std::function<void(Result<PeerPort>)> done) {
  if (links_.is_open()) return operations_.OpenPeerPort(std::move(user), std::move(done));
  done(Error(ErrorCode::kLoading, "LOADING Holdfast is loading the dataset in memory"));
}

}  // namespace holdfast
