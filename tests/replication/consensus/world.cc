#include "tests/replication/consensus/world.h"

#include <algorithm>

namespace holdfast::consensus {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTick = 10ms;

// Takes out the fields that the first release neither sends nor reads.
void ToOldForm(Message& message) {
  if (auto* heartbeat = std::get_if<Heartbeat>(&message.body)) heartbeat->timeout = kBasePromise;
  if (auto* vote = std::get_if<VoteReply>(&message.body)) vote->readiness = Readiness::kReady;
  if (auto* append = std::get_if<Append>(&message.body))
    append->report_written = append->notice = false;
  if (auto* reply = std::get_if<HeartbeatReply>(&message.body)) {
    reply->promise = kBasePromise;
    reply->readiness = Readiness::kReady;
  }
}

}  // namespace

World::World(uint64_t seed, size_t voters, size_t nodes, const Options& options, PlantedBug bug)
    : random_(seed), bug_(bug), nodes_(nodes) {
  Configuration founders;
  for (NodeId id = 1; id <= voters; ++id) founders.members.push_back({.id = id, .voter = true});
  for (NodeId id = 1; id <= nodes; ++id) {
    node(id).options = options;
    node(id).options.id = id;
    if (id <= voters) node(id).synced = SimulatedDisk(FoundingState(founders));
    Restart(id);
  }
}

void World::Run(Duration duration) {
  RunUntil([] { return false; }, duration);
}

bool World::RunUntil(const std::function<bool()>& done, Duration limit) {
  const Duration end = now_ + limit;
  while (check_.violation().empty()) {
    if (done()) return true;
    if (events_.empty() || events_.begin()->first > end) {
      now_ = end;
      break;
    }
    Step();
  }
  return false;
}

void World::Step() {
  auto next = events_.extract(events_.begin());
  now_ = next.key();
  Event& event = next.mapped();
  SimulatedNode& target = node(event.node);
  if (!target.core || (event.kind != Event::Kind::kDeliver && event.boot != target.boots)) return;

  Duration blocked_until = target.paused_until;
  if (event.kind == Event::Kind::kSync) {
    blocked_until = std::max(blocked_until, target.disk_stalled_until);
  }
  if (now_ < blocked_until) {
    next.key() = blocked_until + UpTo(1ms);
    events_.insert(std::move(next));
    return;
  }
  const bool must_flush = std::holds_alternative<InstallSnapshot>(event.message.body);
  Handle(target, event);
  if (must_flush || !Chance(weather_.batch_percent)) Flush(target);
  if (event.kind == Event::Kind::kTick) {
    next.key() = now_ + kTick + UpTo(kTick);
    events_.insert(std::move(next));
  }
}

void World::Handle(SimulatedNode& node, Event& event) {
  const Time clock = ClockOf(node);
  switch (event.kind) {
    case Event::Kind::kTick:
      ReportReadiness(node);
      node.core->HandOverIfUnready(clock);
      node.core->Tick(clock);
      break;
    case Event::Kind::kDeliver:
      Deliver(node, event);
      break;
    case Event::Kind::kWrite:
      HandOver(node, event.value);
      break;
    case Event::Kind::kSync:
      while (!node.unsynced.empty() && node.unsynced.front().write.sequence <= event.value) {
        node.synced.Apply(node.unsynced.front().write, node.unsynced.front().snapshot_digest);
        node.unsynced.pop_front();
      }
      node.core->Synced(event.value, clock);
      break;
    case Event::Kind::kSnapshotEnded:
      node.core->SnapshotEnded({event.message.to, event.message.term}, clock);
      break;
  }
}

void World::Deliver(SimulatedNode& node, Event& event) {
  Message& message = event.message;
  node.staged_digest = event.value;
  if (node.old_version) ToOldForm(message);
  auto* heartbeat = std::get_if<Heartbeat>(&message.body);
  if (heartbeat != nullptr && !weather_.ranks_count) heartbeat->rank = 0;
  if (bug_ != PlantedBug::kNone) PlantBugIn(message, node);
  node.core->Receive(std::move(message), ClockOf(node));
}

void World::PlantBugIn(Message& message, SimulatedNode& receiver) const {
  const Time clock = ClockOf(receiver);
  if (auto* request = std::get_if<VoteRequest>(&message.body)) {
    const bool cut_short = bug_ == PlantedBug::kPromiseCutShort && !receiver.core->leading() &&
                           clock >= receiver.last_promise_ends;
    if (bug_ == PlantedBug::kSkipLeaseWait || cut_short) request->handover = true;
  } else if (auto* heartbeat = std::get_if<Heartbeat>(&message.body)) {
    if (bug_ == PlantedBug::kOwnPromiseToOldLeader && nodes_.at(message.from - 1).old_version) {
      heartbeat->timeout = receiver.core->timing().timeout;
    }
    if (message.term >= receiver.core->term()) {
      receiver.last_promise_ends = clock + heartbeat->timeout;
    }
  } else if (auto* reply = std::get_if<HeartbeatReply>(&message.body)) {
    if (bug_ == PlantedBug::kLeaseOfTheFirstRelease) reply->promise = kBasePromise;
  }
}

// A driver that has begun to take writes calls itself ready, as the real one does.
void World::ReportReadiness(SimulatedNode& node) const {
  const bool writing = node.core->leading() && node.writing_term == node.core->term();
  const bool hidden = writing || bug_ == PlantedBug::kHideReadiness;
  node.core->SetReadiness(hidden ? Readiness::kReady : node.readiness);
}

void World::HandOver(SimulatedNode& node, uint64_t sequence) {
  for (SimulatedNode::UnsyncedWrite& each : node.unsynced) {
    if (each.write.sequence <= sequence) each.handed_over = true;
  }
  node.core->Written(sequence);
}

// Does what Core asks of a driver.
void World::Flush(SimulatedNode& node) {
  Core& core = *node.core;
  Output output = core.TakeOutput();
  node.lease_until = core.lease_until();
  node.lease_term = core.term();
  if (bug_ == PlantedBug::kLeaseWithoutCap && node.lease_until != Time() &&
      node.lease_until != Time::max()) {
    node.lease_until += core.timing().timeout * 9 / 10 - LeaseFrom(core.timing().timeout);
  }
  if (core.serving() && node.readiness < Readiness::kBusy && node.writing_term != core.term()) {
    node.writing_term = core.term();
    ReportReadiness(node);
  }
  if (output.write) Store(node, std::move(*output.write));
  for (Message& message : output.messages) {
    if (auto* append = std::get_if<Append>(&message.body)) {
      Index index = append->previous.index;
      for (Entry& entry : append->entries) entry.payload = node.written.EntryAt(++index).payload;
    }
    if (node.old_version) ToOldForm(message);
    check_.Sent(message);
    Transmit(message, 0);
  }

  check_.TakesPart(node);
  if (core.leading()) check_.Leads(node);
  while (node.applied_index < core.commit_index()) {
    node.applied_index = std::max(node.applied_index + 1, node.written.base_index());
    check_.Applied(node, node.applied_index, nodes_);
  }
  for (const SnapshotOrder& order : output.snapshots) SendSnapshot(node, order);
  if (!core.leading()) return;
  check_.Acknowledges(node);
  for (const SimulatedNode& other : nodes_) {
    if (HoldsLease(other.options.id)) check_.HoldsLease(other);
  }
}

void World::Store(SimulatedNode& node, Write write) {
  node.written.Apply(write, node.staged_digest);
  check_.Wrote(node, write);
  if (bug_ == PlantedBug::kCommitWithoutMajority && !write.ballot) {
    node.core->Synced(write.sequence, ClockOf(node));
  }
  if (bug_ == PlantedBug::kCountQueuedWrites) node.core->Written(write.sequence);
  if (write.snapshot) ++snapshots_installed_;
  const Duration until_synced = UpTo(weather_.max_sync);
  events_.emplace(now_ + UpTo(until_synced / 2),
                  Event{Event::Kind::kWrite, node.options.id, node.boots, write.sequence});
  events_.emplace(now_ + until_synced,
                  Event{Event::Kind::kSync, node.options.id, node.boots, write.sequence});
  node.unsynced.push_back({std::move(write), node.staged_digest});
}

void World::Transmit(const Message& message, uint64_t snapshot_digest) {
  if (cuts_.contains({message.from, message.to}) || Chance(weather_.loss_percent)) return;
  do {
    const Duration delay = UpTo(Chance(weather_.straggler_percent) ? 2s : weather_.max_delay);
    events_.emplace(now_ + delay,
                    Event{Event::Kind::kDeliver, message.to, 0, snapshot_digest, message});
  } while (Chance(weather_.duplicate_percent));
}

void World::SendSnapshot(SimulatedNode& node, const SnapshotOrder& order) {
  // The stored snapshot can be newer than the start of the log.
  const Index base = node.written.base_index();
  const Index index = base + Below(node.applied_index - base + 1);
  const Message message{node.options.id, order.to, order.term,
                        InstallSnapshot{node.core->log().PrefixThrough(index)}};
  Transmit(message, node.written.DigestAt(index));
  events_.emplace(now_ + UpTo(2 * weather_.max_delay),
                  Event{Event::Kind::kSnapshotEnded, node.options.id, node.boots, 0, message});
}

void World::Drive(NodeId id, const std::function<void(Core&, Time)>& input) {
  SimulatedNode& target = node(id);
  if (!target.core || now_ < target.paused_until || !check_.violation().empty()) return;
  input(*target.core, ClockOf(target));
  Flush(target);
}

void World::SetTimeout(NodeId id, Duration timeout) {
  SimulatedNode& target = node(id);
  target.options.timing = {target.old_version ? kBasePromise : timeout};
  if (target.core) target.core->SetTiming(target.options.timing);
}

void World::SetReadiness(NodeId id, Readiness readiness) {
  SimulatedNode& target = node(id);
  target.readiness = target.old_version ? Readiness::kReady : readiness;
  if (target.core) ReportReadiness(target);
}

Index World::Propose(NodeId id, EntryKind kind) {
  Index index = 0;
  Drive(id, [&](Core& core, Time) {
    if (!node(id).takes_writes()) return;
    index = core.Propose(kind, std::make_shared<const std::string>(std::to_string(++proposals_)));
  });
  return index;
}

void World::Compact(NodeId id) {
  Drive(id, [&](Core& core, Time) {
    Flush(node(id));
    if (!check_.violation().empty()) return;
    const Index index = std::min(core.commit_index(), core.synced_index());
    if (index <= core.log().base().index) return;
    const Prefix prefix = core.log().PrefixThrough(index);
    node(id).synced.Compact(prefix);
    node(id).written.Compact(prefix);
    core.Compact(index);
  });
}

void World::Kill(NodeId id) {
  SimulatedNode& target = node(id);
  for (; !target.unsynced.empty() && target.unsynced.front().handed_over;
       target.unsynced.pop_front()) {
    target.synced.Apply(target.unsynced.front().write, target.unsynced.front().snapshot_digest);
  }
  target.unsynced.clear();
  Crash(id);
}

void World::Crash(NodeId id) {
  SimulatedNode& target = node(id);
  for (; !target.unsynced.empty() && Chance(40); target.unsynced.pop_front()) {
    target.synced.Apply(target.unsynced.front().write, target.unsynced.front().snapshot_digest);
  }
  SimulatedDisk lost = target.synced;
  for (const auto& [write, snapshot_digest, handed_over] : target.unsynced) {
    if (!handed_over) break;
    lost.Apply(write, snapshot_digest);
    for (size_t at = 0; at < write.entries.size(); ++at) {
      check_.Excuse(lost.DigestAt(write.first_index + at));
    }
  }
  target.unsynced.clear();
  target.core.reset();
  target.lease_until = {};
}

void World::LoseTail(NodeId id, Index index, bool noticed) {
  Crash(id);
  SimulatedNode& target = node(id);
  target.before_damage.push_back(target.synced);
  target.synced.LoseTail(index, noticed && bug_ != PlantedBug::kOverlookDamage);
}

void World::Restart(NodeId id) {
  SimulatedNode& target = node(id);
  if (target.core) return;
  ++target.boots;
  target.paused_until = {};
  target.applied_index = 0;
  target.options.seed = random_();
  target.clock_offset = 1s + UpTo(10s);
  target.written = target.synced;
  StoredState stored = target.synced.state();
  if (bug_ == PlantedBug::kForgetVote) stored.ballot.voted_for = kNobody;
  Time clock = ClockOf(target);
  if (bug_ == PlantedBug::kForgetPromise) clock -= kBasePromise;
  if (bug_ == PlantedBug::kOwnPromiseAtStart) {
    clock -= kBasePromise - std::min(kBasePromise, target.options.timing.timeout);
  }
  target.core = std::make_unique<Core>(target.options, std::move(stored), clock);
  target.last_promise_ends = clock + kBasePromise;
  ReportReadiness(target);
  events_.emplace(now_ + UpTo(kTick), Event{Event::Kind::kTick, id, target.boots});
  Flush(target);
}

void World::Isolate(NodeId id) {
  for (NodeId other = 1; other <= size(); ++other) {
    Cut(id, other);
    Cut(other, id);
  }
}

NodeId World::Primary() const {
  const SimulatedNode* best = nullptr;
  for (const SimulatedNode& node : nodes_) {
    if (!node.takes_writes()) continue;
    if (best == nullptr || node.core->term() > best->core->term()) best = &node;
  }
  return best == nullptr ? kNobody : best->options.id;
}

bool World::HoldsLease(NodeId id) const {
  const SimulatedNode& holder = nodes_.at(id - 1);
  return ClockOf(holder) < holder.lease_until;
}

Duration World::UpTo(Duration limit) {
  return Duration(static_cast<Duration::rep>(Below(static_cast<uint64_t>(limit.count()) + 1)));
}

Time World::ClockOf(const SimulatedNode& node) const {
  return node.clock_offset + std::chrono::duration_cast<Duration>(now_ * node.clock_rate);
}

}  // namespace holdfast::consensus
