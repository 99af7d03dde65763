#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"
#include "replication/consensus/log_outline.h"
#include "replication/consensus/messages.h"
#include "replication/consensus/options.h"
#include "replication/consensus/roles.h"
#include "replication/consensus/types.h"

namespace holdfast::consensus {

// One atomic change to the disk, in the order of its fields. Writes must reach the disk in
// sequence: a crash may lose only the newest ones.
struct Write {
  uint64_t sequence = 0;  // From 1 in each Core.
  std::optional<Ballot> ballot;
  // Adopt the staged snapshot and drop the whole log. The state machine must load that snapshot.
  std::optional<Prefix> snapshot;
  // If there are entries, they replace all stored ones from `first_index` on.
  Index first_index = 0;
  std::vector<Entry> entries;
  std::optional<bool> damaged;  // For StoredState.
};

// Stream the newest stored snapshot to a peer, then call SnapshotEnded.
struct SnapshotOrder {
  NodeId to = kNobody;
  Term term = 0;
};

struct Output {
  std::optional<Write> write;
  // To be sent at once, without waiting for `write`: the core keeps back whatever needs a sync.
  // Fill in the payloads of an Append, which may be in this very `write`. If the log no longer
  // holds one of its entries with the same index and term, drop the message.
  std::vector<Message> messages;
  std::vector<SnapshotOrder> snapshots;
};

// Raft for one node, without I/O or a clock. One thread at a time may call it, and no call blocks.
//
// After any number of inputs, the driver calls TakeOutput, then publishes lease_until() to its
// readers, and only then acts on the output. The order matters, since a message may give the lease
// away. Each `now` is read after the event that it comes with.
class Core {
 public:
  // A sole voter starts its election here, and leads once the first Write is synced.
  Core(const Options& options, StoredState stored, Time now);

  // Call about every 10 ms. While a leader is known, every 100 ms and at next_duty() is enough.
  void Tick(Time now);
  // The sender need not be in this node's configuration. If the next Write after an InstallSnapshot
  // has no snapshot, the staged one is not needed. Take the output before staging another.
  void Receive(Message message, Time now);
  // Every Write up to `sequence` would outlast this process. Optional.
  void Written(uint64_t sequence);
  // Every Write up to `sequence` is synced.
  void Synced(uint64_t sequence, Time now);
  // Appends to this peer were lost, as when a stream breaks. Optional: it only saves time.
  void Unreachable(NodeId id);
  // Once for each SnapshotOrder, whether or not the snapshot arrived.
  void SnapshotEnded(const SnapshotOrder& order, Time now);
  // Forgets the entries up to `index`, which a stored snapshot covers. Store a snapshot only once
  // its index is within both commit_index() and synced_index(). Compact less to pin the log.
  void Compact(Index index);
  void SetPriority(uint32_t priority) { options_.priority = priority; }
  void SetReadiness(Readiness readiness) { readiness_ = readiness; }
  void SetTiming(Timing timing) { options_.timing = timing; }
  void SetCountsWritten(bool counts) { options_.counts_written = counts; }
  // A leader sends its next heartbeats now.
  void Ping(Time now);
  Output TakeOutput();

  // Appends a kData or kFragment entry. Requires serving(). The driver bounds what is uncommitted.
  Index Propose(EntryKind kind, std::shared_ptr<const std::string> payload);
  // Adds a member, or changes its address or its vote. Done once the returned index commits in this
  // term. Fails unless serving(), while another change is uncommitted, for a voter that is not yet
  // a learner that has caught up, and when the voters that answer would be no majority.
  Result<Index> SetMember(const Member& member);
  // Fails in the same way, and for the leader itself, which must hand over first. The removed node
  // is not told, and cannot disturb the others.
  Result<Index> RemoveMember(NodeId id);
  // Hands over to a voter that answers, or given kNobody to Successor(). Drain first: serving() is
  // false from now on. If the target does not catch up in time, serving() returns in the same term.
  // Otherwise the lease is given up and the term ends.
  Status TransferLeadership(NodeId target, Time now);
  // For a leader whose driver has not begun to take writes, and so has nothing to drain. If it is
  // busy or loading, it hands over to a voter that is not and has the whole log.
  void HandOverIfUnready(Time now);
  // Stops leading at once, as when the disk stalls, and asks the best peer to campaign. A node does
  // not campaign by itself while it has a Write that is not synced.
  void Resign(Time now);

  // While a leader is known: when Tick next has a heartbeat to send or a campaign to start.
  Time next_duty() const;
  // This node's own. While it follows, it waits for as long as its leader asks.
  const Timing& timing() const { return options_.timing; }
  // When it last heard from a leader, or zero.
  Time led_at() const { return led_at_; }
  // While leading: when the newest heartbeat that a majority has answered was sent, if any.
  std::optional<Time> majority_answered() const;
  Term term() const { return ballot_.term; }
  bool leading() const { return std::holds_alternative<Leader>(role_); }
  bool campaigning() const { return std::holds_alternative<Candidate>(role_); }
  // Leading, with every entry of earlier terms committed, and not handing over. A new leader hands
  // over by itself, before it ever serves, if a node with a better Standing voted for it.
  bool serving() const;
  // This node, the leader that it has heard from lately, or kNobody.
  NodeId leader() const;
  // No other node can be elected before this time. Zero without a lease; max() for a sole voter.
  Time lease_until() const;
  // Entries up to here may be applied. It can be ahead of synced_index().
  Index commit_index() const { return commit_index_; }
  // At least commit_index(), and more only on a leader that counts what is written. Every later
  // leader has the entries up to here, unless a node lost power between writing and syncing one.
  Index majority_written() const;
  Index synced_index() const { return synced_index_; }
  Index written_index() const { return written_index_; }
  // The leader waits for this follower's writes, so they should not queue behind a sync.
  bool reports_written() const;
  const LogOutline& log() const { return log_; }
  const Configuration& configuration() const { return log_.configuration(); }
  // It has lost entries that it had synced, and neither votes nor campaigns until it has caught up.
  bool damaged() const { return repair_.has_value(); }
  // After either of these the node takes no further part, and the driver should stop.
  // The leader knows that it once synced more than it had at its stop, so the whole disk is an
  // older copy, and may have forgotten votes. Not every rollback shows.
  bool rolled_back() const { return rolled_back_; }
  // The leader's log differs from what this node has committed, which may be the only copy.
  bool contradicted() const { return contradicted_; }
  // Empty unless leading. Valid until the next input.
  std::span<const Peer> peers() const;
  // The voter that answers and is best placed to lead next, or kNobody. Never one that is loading
  // or of priority 0, and none that is less ready than `worst`. When a leader of priority 0 has a
  // ready one, its driver should drain and hand over.
  NodeId Successor(Readiness worst = Readiness::kBusy) const;

 private:
  struct PendingWrite {
    uint64_t sequence;
    Index last_index;
  };

  // core.cc
  void Advance(Time now);
  bool AdmitTerm(const Message& message);
  void SetBallot(Ballot ballot);
  Write& OpenWrite();
  Index AppendEntry(Entry entry);
  void DropEntriesAfter(Index index);
  void LimitStored(Index index);
  void Send(NodeId to, Message::Body body);
  Duration RandomUpTo(Duration limit);
  bool BallotSynced() const { return synced_sequence_ >= ballot_sequence_; }

  // election.cc
  void ResetElectionTimer();
  void TickElection();
  void StartPreVote();
  void StartElection(bool handover);
  void AskForVotes(Candidate& candidate);
  void BallotReachedDisk();
  bool AddSupporter(std::vector<NodeId>& supporters, NodeId id) const;
  bool Promised() const { return leading() || now_ < promised_until_; }
  void Handle(const Message& message, const VoteRequest& request);
  void Handle(const Message& message, const VoteReply& reply);
  void Handle(const Message& message, const TimeoutNow& request);

  // follower.cc
  void BecomeFollower();
  Follower& HearFromLeader(NodeId id);
  void StoreEntries(Append& append);
  void Accept(Follower& follower);
  void ReportProgress(Follower& follower);
  void Handle(const Message& message, Append& append);
  void Handle(const Message& message, const Heartbeat& heartbeat);
  void Handle(const Message& message, const InstallSnapshot& install);

  // damage.cc
  void BecomeDamaged();
  bool CheckOwnLog(const Heartbeat& heartbeat);
  void EndRepairIfWhole(const Follower& follower);
  bool CheckLeadersLog(Position position);
  void NoteRepair(Peer& peer, uint64_t repair_id);
  bool Withdrawn() const { return rolled_back_ || contradicted_; }

  // leader.cc
  void BecomeLeader();
  void TickLeader(Leader& state);
  void SendHeartbeat(Peer& peer);
  void BeginTransfer(Leader& state, NodeId target);
  void ContinueTransfer(Leader& state);
  bool Answers(const Peer& peer) const;
  bool InLine(const Peer& peer) const;
  uint32_t RankOf(const Peer& peer) const;
  Peer* FindPeer(NodeId id);
  void Handle(const Message& message, const HeartbeatReply& reply);

  // replicate.cc
  void Replicate(Peer& peer);
  bool SendEntries(Peer& peer);
  void SendAppend(Peer& peer, std::vector<Entry> entries, bool notice = false);
  void AdvanceCommit(Leader& state);
  void Handle(const Message& message, const AppendAccepted& reply);
  void Handle(const Message& message, const AppendRejected& reply);

  // membership.cc
  Result<Index> ProposeConfiguration(Configuration next);
  void TrackMembers(Leader& state);

  Options options_;
  std::minstd_rand random_;
  Time now_;
  Ballot ballot_;
  LogOutline log_;
  Index commit_index_ = 0;
  Index synced_index_ = 0;
  Index written_index_ = 0;
  std::variant<Follower, Candidate, Leader> role_;

  Readiness readiness_ = Readiness::kReady;
  Timing leaders_timing_;  // As the last heartbeat gave it, or this node's own when it last led.
  Time led_at_{};
  Time promised_until_;
  Time campaign_at_{};
  uint32_t rank_ = 0;
  bool stall_forgiven_ = false;

  std::optional<Repair> repair_;  // While damaged.
  uint64_t damages_ = 0;
  bool stopped_cleanly_;
  bool rolled_back_ = false;
  bool contradicted_ = false;

  Output output_;
  uint64_t last_sequence_ = 0;
  uint64_t synced_sequence_ = 0;
  uint64_t ballot_sequence_ = 0;
  std::deque<PendingWrite> pending_writes_;
};

}  // namespace holdfast::consensus
