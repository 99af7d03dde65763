// The leader's side of log replication (§3.5), pipelined (§10.2.2) and in parallel with its own
// sync (§10.2.1).
#include <algorithm>
#include <utility>

#include "replication/consensus/core.h"

namespace holdfast::consensus {
namespace {

void StartProbing(Peer& peer, Index next_index, Time at) {
  peer.flow = Peer::Flow::kProbing;
  peer.next_index = next_index;
  peer.probe_at = at;
}

}  // namespace

Index Core::Propose(EntryKind kind, std::shared_ptr<const std::string> payload) {
  INVARIANT(serving() && (kind == EntryKind::kData || kind == EntryKind::kFragment));
  const uint64_t size = payload->size();
  return AppendEntry({.term = term(), .kind = kind, .size = size, .payload = std::move(payload)});
}

void Core::Replicate(Peer& peer) {
  if (peer.flow == Peer::Flow::kSnapshot) return;
  // Only a refusal orders a snapshot, so none is ever streamed at a node that is down.
  if (peer.next_index <= log_.base().index) StartProbing(peer, log_.base().index + 1, now_);

  const bool streaming = peer.flow == Peer::Flow::kStreaming;
  if (streaming && peer.synced_index + 1 == peer.next_index && !peer.damaged()) {
    peer.probe_at = now_ + timing().probe_interval();
  }
  while (streaming && SendEntries(peer)) {
  }
  if (now_ >= peer.probe_at) {
    peer.probe_at = now_ + timing().probe_interval();
    SendAppend(peer, {});
  } else if (streaming && peer.commit_sent < std::min(commit_index_, peer.next_index - 1)) {
    SendAppend(peer, {}, /*notice=*/true);
  }
}

// Sends one Append, unless there is nothing new or the window is full.
bool Core::SendEntries(Peer& peer) {
  // A configuration waits for the leader's own sync. If it took away the only other vote and a
  // crash then took it from the leader, neither node could win: one does not stand, the other is
  // behind.
  const Index changed = log_.configuration_index();
  const Index last = changed > synced_index_ ? changed - 1 : log_.last().index;
  if (peer.next_index > last) return false;
  const Index previous = peer.next_index - 1;
  const Index settled = std::max(peer.synced_index, log_.base().index);
  std::vector<Entry> entries;
  for (Index index = peer.next_index; index <= last; ++index) {
    const bool window_full = index - peer.synced_index > options_.max_inflight_entries ||
                             log_.Bytes(settled, index - 1) >= options_.max_inflight_bytes;
    const bool message_full =
        !entries.empty() && (entries.size() == options_.max_append_entries ||
                             log_.Bytes(previous, index) > options_.max_append_bytes);
    if (window_full || message_full) break;
    entries.push_back(log_.EntryAt(index));
  }
  if (entries.empty()) return false;
  SendAppend(peer, std::move(entries));
  return true;
}

void Core::SendAppend(Peer& peer, std::vector<Entry> entries, bool notice) {
  const Position previous{peer.next_index - 1, log_.TermAt(peer.next_index - 1)};
  peer.next_index += entries.size();
  peer.commit_sent = std::min(commit_index_, peer.next_index - 1);
  Send(peer.id,
       Append{previous, std::move(entries), commit_index_, options_.counts_written, notice});
}

void Core::Handle(const Message& message, const AppendAccepted& reply) {
  Peer* peer = FindPeer(message.from);
  const Index written = std::max(reply.synced_index, reply.written_index);
  if (peer == nullptr || written > log_.last().index) return;
  if (peer->flow == Peer::Flow::kProbing && reply.synced_index + 1 >= peer->next_index) {
    peer->flow = Peer::Flow::kStreaming;
  }
  if (reply.synced_index <= peer->synced_index && written <= peer->written_index) return;
  peer->written_index = std::max(peer->written_index, written);
  if (reply.synced_index > peer->synced_index) {
    peer->synced_index = reply.synced_index;
    peer->next_index = std::max(peer->next_index, reply.synced_index + 1);
    peer->probe_at = now_ + timing().probe_interval();
  }
  auto& state = std::get<Leader>(role_);
  AdvanceCommit(state);
  ContinueTransfer(state);
}

void Core::Handle(const Message& message, const AppendRejected& reply) {
  Peer* peer = FindPeer(message.from);
  if (peer == nullptr || peer->flow == Peer::Flow::kSnapshot) return;
  // An acceptance from before the damage may have come late.
  if (peer->damaged() && reply.previous_index <= peer->synced_index) peer->synced_index = 0;
  const bool outdated =
      reply.previous_index <= peer->synced_index || reply.previous_index >= peer->next_index ||
      (peer->flow == Peer::Flow::kProbing && reply.previous_index + 1 != peer->next_index);
  if (outdated) return;
  peer->written_index = peer->synced_index;
  if (reply.previous_index <= log_.base().index) {
    peer->flow = Peer::Flow::kSnapshot;
    output_.snapshots.push_back({peer->id, term()});
    return;
  }
  const Index next_index = std::min(reply.previous_index, log_.LastWithin(reply.hint).index + 1);
  StartProbing(*peer, std::max(next_index, peer->synced_index + 1), now_);
}

void Core::Unreachable(NodeId id) {
  Peer* peer = FindPeer(id);
  if (peer == nullptr || peer->flow != Peer::Flow::kStreaming) return;
  StartProbing(*peer, peer->next_index, now_ + timing().retry_interval());
}

void Core::SnapshotEnded(const SnapshotOrder& order, Time now) {
  Advance(now);
  Peer* peer = FindPeer(order.to);
  if (peer == nullptr || order.term != term() || peer->flow != Peer::Flow::kSnapshot) return;
  // The pause keeps a transfer that fails at once from being retried in a tight loop.
  const Index base = log_.base().index;
  StartProbing(*peer, std::max(peer->synced_index, base) + 1,
               peer->synced_index >= base ? now_ : now_ + timing().probe_interval());
}

void Core::AdvanceCommit(Leader& state) {
  const Index reached = ReachedByMajority(state, configuration(), synced_index_,
                                          [](const Peer& peer) { return peer.synced_index; });
  // §3.6.2: counting copies commits only entries of this term, and with them all before.
  if (reached >= state.first_index) commit_index_ = std::max(commit_index_, reached);
  // The same rule holds for written copies: all that follows a committed no-op is of this term.
  if (!options_.counts_written || commit_index_ < state.first_index) return;
  const Index written = ReachedByMajority(state, configuration(), written_index_,
                                          [](const Peer& peer) { return peer.written_index; });
  state.majority_written = std::max(state.majority_written, written);
}

Index Core::majority_written() const {
  const auto* state = std::get_if<Leader>(&role_);
  return std::max(commit_index_, state != nullptr ? state->majority_written : 0);
}

}  // namespace holdfast::consensus
