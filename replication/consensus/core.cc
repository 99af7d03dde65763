// The core's inputs and outputs, terms, and the account of what is synced.
#include "replication/consensus/core.h"

#include <algorithm>
#include <utility>

namespace holdfast::consensus {
namespace {

// A gap between inputs of this length means that the process was not running.
constexpr Duration kStall = std::chrono::milliseconds(200);

}  // namespace

Core::Core(const Options& options, StoredState stored, Time now)
    : options_(options),
      random_(static_cast<std::minstd_rand::result_type>(options.seed)),
      now_(now),
      ballot_(stored.ballot),
      log_(std::move(stored.prefix)),
      leaders_timing_(options.timing),
      // It may have made a promise just before it stopped.
      promised_until_(now + kBasePromise),
      stopped_cleanly_(stored.stopped_cleanly) {
  INVARIANT(options.id != kNobody);
  for (const Entry& entry : stored.entries) log_.Append(entry);
  written_index_ = synced_index_ = log_.last().index;
  commit_index_ = std::clamp(stored.commit_index, log_.base().index, synced_index_);
  for (const Member& member : configuration().members) {
    if (member.voter && member.id < options_.id) ++rank_;
  }
  if (stored.damaged) BecomeDamaged();
  ResetElectionTimer();
  TickElection();
}

void Core::Tick(Time now) {
  Advance(now);
  if (auto* state = std::get_if<Leader>(&role_)) {
    TickLeader(*state);
  } else {
    TickElection();
  }
}

Time Core::next_duty() const {
  const auto* state = std::get_if<Leader>(&role_);
  return state != nullptr ? state->heartbeat_at : campaign_at_;
}

// After a stall the others' silence may be this node's own: their messages could be waiting unread.
// So its deadlines move, once, to let those in.
void Core::Advance(Time now) {
  if (now - now_ > kStall && !stall_forgiven_) {
    stall_forgiven_ = true;
    campaign_at_ = std::max(campaign_at_, now + kStall + RandomUpTo(timing().stagger()));
    if (auto* state = std::get_if<Leader>(&role_)) {
      state->grace_until = std::max(state->grace_until, now + kStall);
    }
  }
  now_ = std::max(now_, now);
}

void Core::Receive(Message message, Time now) {
  Advance(now);
  if (Withdrawn() || message.to != options_.id || !AdmitTerm(message)) return;
  std::visit([&](auto& body) { Handle(message, body); }, message.body);
}

// Moves to the message's term if it must, and says whether the message still counts.
bool Core::AdmitTerm(const Message& message) {
  const auto* request = std::get_if<VoteRequest>(&message.body);
  const auto* reply = std::get_if<VoteReply>(&message.body);
  const bool pre_vote = request != nullptr && request->pre_vote;
  if (message.term < term() || (pre_vote && message.term == term())) {
    if (request != nullptr || std::holds_alternative<Heartbeat>(message.body)) {
      Send(message.from, VoteReply{});
    }
    return false;
  }
  // §4.2.3, §6.4.1: not even the term moves, or a node that was cut off could depose the leader.
  if (request != nullptr && !request->handover && Promised()) return false;
  // §9.6: a pre-vote names a term that nobody has started.
  if (pre_vote || (reply != nullptr && reply->pre_vote)) return true;
  if (message.term > term()) {
    SetBallot({.term = message.term});
    BecomeFollower();
  }
  return true;
}

void Core::Written(uint64_t sequence) {
  if (sequence <= synced_sequence_) return;
  const PendingWrite& write = pending_writes_.at(sequence - synced_sequence_ - 1);
  written_index_ = std::max(written_index_, write.last_index);
  if (auto* state = std::get_if<Leader>(&role_)) AdvanceCommit(*state);
  if (auto* follower = std::get_if<Follower>(&role_)) ReportProgress(*follower);
}

void Core::Synced(uint64_t sequence, Time now) {
  Advance(now);
  const bool ballot_was_synced = BallotSynced();
  while (!pending_writes_.empty() && pending_writes_.front().sequence <= sequence) {
    synced_sequence_ = pending_writes_.front().sequence;
    synced_index_ = pending_writes_.front().last_index;
    pending_writes_.pop_front();
  }
  written_index_ = std::max(written_index_, synced_index_);
  if (!ballot_was_synced && BallotSynced()) BallotReachedDisk();
  if (auto* state = std::get_if<Leader>(&role_)) {
    AdvanceCommit(*state);
    ContinueTransfer(*state);
  }
  if (auto* follower = std::get_if<Follower>(&role_)) {
    ReportProgress(*follower);
    EndRepairIfWhole(*follower);
  }
}

void Core::Compact(Index index) {
  if (index <= log_.base().index) return;
  INVARIANT(index <= commit_index_);
  log_.DropThrough(index);
}

Output Core::TakeOutput() {
  if (auto* state = std::get_if<Leader>(&role_)) {
    for (Peer& peer : state->peers) Replicate(peer);
  }
  if (output_.write) pending_writes_.push_back({output_.write->sequence, log_.last().index});
  return std::exchange(output_, {});
}

NodeId Core::leader() const {
  if (leading()) return options_.id;
  const auto* follower = std::get_if<Follower>(&role_);
  return follower != nullptr && Promised() ? follower->leader : kNobody;
}

void Core::SetBallot(Ballot ballot) {
  // The index was of the last term's log.
  if (repair_) repair_->index = 0;
  ballot_ = ballot;
  Write& write = OpenWrite();
  write.ballot = ballot;
  ballot_sequence_ = write.sequence;
}

Write& Core::OpenWrite() {
  if (!output_.write) output_.write = Write{.sequence = ++last_sequence_};
  return *output_.write;
}

Index Core::AppendEntry(Entry entry) {
  log_.Append(entry);
  const Index index = log_.last().index;
  Write& write = OpenWrite();
  if (write.entries.empty()) write.first_index = index;
  write.entries.push_back(std::move(entry));
  return index;
}

// The disk learns of this through the entry that is appended next.
void Core::DropEntriesAfter(Index index) {
  INVARIANT(index >= commit_index_);
  log_.DropAfter(index);
  LimitStored(index);
  Write& write = OpenWrite();
  if (!write.entries.empty()) {
    write.entries.resize(index < write.first_index ? 0 : index + 1 - write.first_index);
  }
}

// What the disk holds after `index`, or is about to, is no longer this log.
void Core::LimitStored(Index index) {
  synced_index_ = std::min(synced_index_, index);
  written_index_ = std::min(written_index_, index);
  for (PendingWrite& write : pending_writes_) write.last_index = std::min(write.last_index, index);
}

void Core::Send(NodeId to, Message::Body body) {
  output_.messages.push_back({options_.id, to, term(), std::move(body)});
}

Duration Core::RandomUpTo(Duration limit) {
  constexpr Duration::rep kSteps = 1024;
  return limit * (static_cast<Duration::rep>(random_()) % kSteps) / kSteps;
}

}  // namespace holdfast::consensus
