// Holding office: heartbeats, the lease (§6.4.1), check-quorum (§6.2) and handing over (§3.10).
#include <algorithm>
#include <tuple>
#include <utility>

#include "replication/consensus/core.h"

namespace holdfast::consensus {
namespace {

constexpr Time kNever = Time::min();

}  // namespace

void Core::BecomeLeader() {
  const Candidate candidate = std::get<Candidate>(std::move(role_));
  role_ = Leader{.heartbeat_at = now_, .grace_until = now_ + timing().quorum_timeout()};
  auto& state = std::get<Leader>(role_);
  TrackMembers(state);
  state.first_index = AppendEntry({.term = term(), .kind = EntryKind::kNoOp});
  // A handover chose this node on purpose, so it stands whatever the priorities.
  if (!candidate.handover && configuration().IsVoter(candidate.best) &&
      candidate.best_standing < StandingOf(options_.priority, readiness_)) {
    BeginTransfer(state, candidate.best);
  }
  TickLeader(state);
}

void Core::TickLeader(Leader& state) {
  if (now_ >= state.grace_until && majority_answered() < now_ - timing().quorum_timeout()) {
    Resign(now_);
    return;
  }
  if (state.transfer && now_ >= state.transfer->deadline) {
    if (state.transfer->lease_given_up) {
      // The target may still campaign at any moment, so only a new term can have a lease.
      StartElection(true);
      return;
    }
    state.transfer.reset();
  }
  if (now_ < state.heartbeat_at) return;
  state.heartbeat_at = now_ + timing().heartbeat_interval();
  for (Peer& peer : state.peers) SendHeartbeat(peer);
  ContinueTransfer(state);
}

void Core::Ping(Time now) {
  if (auto* state = std::get_if<Leader>(&role_)) state->heartbeat_at = now;
  Tick(now);
}

void Core::SendHeartbeat(Peer& peer) {
  const Index synced = peer.synced_index;
  Heartbeat heartbeat{.sent_at = now_,
                      .commit_index = std::min(commit_index_, synced),
                      .rank = RankOf(peer),
                      .term_start = std::get<Leader>(role_).first_index,
                      .repair = peer.repair,
                      .timeout = timing().timeout};
  if (synced >= log_.base().index) heartbeat.counted = {synced, log_.TermAt(synced)};
  Send(peer.id, heartbeat);
}

void Core::Handle(const Message& message, const HeartbeatReply& reply) {
  Peer* peer = FindPeer(message.from);
  if (peer == nullptr || reply.sent_at > now_) return;
  if (!Answers(*peer)) peer->probe_at = now_;
  peer->answered = std::max(peer->answered.value_or(kNever), reply.sent_at);
  // Measured from when the heartbeat left, since the promise may have begun that early.
  peer->lease_until = std::max(peer->lease_until, reply.sent_at + LeaseFrom(reply.promise));
  stall_forgiven_ = false;
  if (peer->answered != reply.sent_at) return;
  peer->priority = reply.priority;
  peer->readiness = reply.readiness;
  NoteRepair(*peer, reply.repair_id);
}

bool Core::serving() const {
  const auto* state = std::get_if<Leader>(&role_);
  return state != nullptr && commit_index_ >= state->first_index && !state->transfer;
}

Time Core::lease_until() const {
  const auto* state = std::get_if<Leader>(&role_);
  if (state == nullptr || commit_index_ < state->first_index) return {};
  if (state->transfer && state->transfer->lease_given_up) return {};
  return ReachedByMajority(*state, configuration(), Time::max(),
                           [](const Peer& peer) { return peer.lease_until; });
}

std::optional<Time> Core::majority_answered() const {
  return ReachedByMajority(std::get<Leader>(role_), configuration(), std::optional(Time::max()),
                           [](const Peer& peer) { return peer.answered; });
}

Status Core::TransferLeadership(NodeId target, Time now) {
  Advance(now);
  if (!serving()) return Error("this node is not the primary, or is already handing over");
  if (target == kNobody) target = Successor();
  if (target == kNobody) return Error("no other member is able to take over");
  const Peer* peer = FindPeer(target);
  if (peer == nullptr || !configuration().IsVoter(target)) {
    return Error("the target is not another voting member");
  }
  if (!Answers(*peer)) return Error("the target does not answer");
  if (peer->damaged()) return Error("the target has lost part of its log, and is catching up");
  if (peer->priority == 0) return Error("the target has a priority of 0");
  if (peer->readiness >= Readiness::kLoading) return Error("the target is loading its data");
  BeginTransfer(std::get<Leader>(role_), target);
  return Ok();
}

void Core::HandOverIfUnready(Time now) {
  if (!serving() || readiness_ < Readiness::kBusy) return;
  Advance(now);
  const Peer* heir = FindPeer(Successor(Readiness::kNoRoom));
  if (heir == nullptr || heir->synced_index < log_.last().index) return;
  BeginTransfer(std::get<Leader>(role_), heir->id);
}

void Core::BeginTransfer(Leader& state, NodeId target) {
  state.transfer = {.target = target, .deadline = now_ + timing().transfer_timeout()};
  ContinueTransfer(state);
}

void Core::ContinueTransfer(Leader& state) {
  if (!state.transfer) return;
  Transfer& transfer = *state.transfer;
  const Index last = log_.last().index;
  if (commit_index_ < last || FindPeer(transfer.target)->synced_index < last) return;
  if (!transfer.lease_given_up) transfer.deadline = now_ + timing().transfer_timeout();
  transfer.lease_given_up = true;
  Send(transfer.target, TimeoutNow{});
}

// Naming an heir matters most when this node can send but not receive: its heartbeats have kept
// the others' promises fresh, and they would wait those out.
void Core::Resign(Time now) {
  Advance(now);
  if (!leading()) return;
  const auto merit = [&](const Peer& peer) {
    return std::make_tuple(Answers(peer), peer.synced_index, peer.priority != 0,
                           peer.readiness < Readiness::kBusy, peer.answered);
  };
  const Peer* heir = nullptr;
  for (const Peer& peer : peers()) {
    if (!configuration().IsVoter(peer.id) || peer.damaged()) continue;
    if (heir == nullptr || merit(peer) > merit(*heir)) heir = &peer;
  }
  if (heir != nullptr) Send(heir->id, TimeoutNow{});
  BecomeFollower();
}

NodeId Core::Successor(Readiness worst) const {
  for (const Peer& peer : peers()) {
    if (InLine(peer) && RankOf(peer) == 0 && peer.readiness <= worst) return peer.id;
  }
  return kNobody;
}

bool Core::Answers(const Peer& peer) const {
  return peer.answered && now_ - *peer.answered < timing().answer_timeout();
}

bool Core::InLine(const Peer& peer) const {
  return peer.priority != 0 && peer.flow == Peer::Flow::kStreaming && Answers(peer) &&
         configuration().IsVoter(peer.id) && !peer.damaged();
}

uint32_t Core::RankOf(const Peer& peer) const {
  // Among equals, a peer that has been sent all that has committed comes first.
  const auto order = [&](const Peer& of) {
    return std::make_tuple(!InLine(of), StandingOf(of.priority, of.readiness),
                           of.next_index <= commit_index_, of.id);
  };
  const auto own = order(peer);
  uint32_t rank = 0;
  for (const Peer& other : peers()) {
    if (configuration().IsVoter(other.id) && order(other) < own) ++rank;
  }
  return rank;
}

std::span<const Peer> Core::peers() const {
  const auto* state = std::get_if<Leader>(&role_);
  if (state == nullptr) return {};
  return state->peers;
}

Peer* Core::FindPeer(NodeId id) {
  auto* state = std::get_if<Leader>(&role_);
  if (state == nullptr) return nullptr;
  for (Peer& peer : state->peers) {
    if (peer.id == id) return &peer;
  }
  return nullptr;
}

}  // namespace holdfast::consensus
