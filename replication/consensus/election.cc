// Campaigning and voting (§3.4), with pre-vote (§9.6).
#include <algorithm>
#include <tuple>

#include "replication/consensus/core.h"

namespace holdfast::consensus {
namespace {

bool Contains(const std::vector<NodeId>& ids, NodeId id) {
  return std::find(ids.begin(), ids.end(), id) != ids.end();
}

// §3.6.1
bool AtLeastAsNew(Position a, Position b) {
  return std::tie(a.term, a.index) >= std::tie(b.term, b.index);
}

}  // namespace

// Followers campaign in the order that their leader gave them, so votes seldom split. The first
// waits a little beyond its own promise, so that the others' promises have run out too.
void Core::ResetElectionTimer() {
  const uint32_t place = options_.priority == 0 ? rank_ + 1 : rank_;
  const Duration stagger = leaders_timing_.stagger();
  campaign_at_ = std::max(promised_until_, now_ + leaders_timing_.timeout) + stagger * place +
                 stagger / 8 + RandomUpTo(stagger / 4);
}

void Core::TickElection() {
  const bool disk_idle = synced_sequence_ == last_sequence_;
  if (Withdrawn() || damaged() || !disk_idle || !configuration().IsVoter(options_.id)) return;
  if (configuration().CountVoters() == 1) {
    StartElection(false);
    return;
  }
  auto* candidate = std::get_if<Candidate>(&role_);
  if (now_ >= campaign_at_) {
    StartPreVote();
  } else if (candidate != nullptr && now_ >= candidate->ask_at) {
    AskForVotes(*candidate);
  }
}

void Core::StartPreVote() {
  if (!campaigning()) role_ = Candidate{};
  auto& candidate = std::get<Candidate>(role_);
  // Starting over now and then forgets the answers of nodes that have since gone.
  candidate.pre_votes = {options_.id};
  campaign_at_ = now_ + timing().timeout;
  AskForVotes(candidate);
}

void Core::StartElection(bool handover) {
  SetBallot({.term = term() + 1, .voted_for = options_.id});
  role_ = Candidate{.handover = handover};
}

void Core::AskForVotes(Candidate& candidate) {
  candidate.ask_at = now_ + timing().retry_interval();
  const bool pre_vote = !candidate.pre_votes.empty();
  const VoteRequest request{
      .last = log_.last(), .pre_vote = pre_vote, .handover = candidate.handover && !pre_vote};
  for (const Member& member : configuration().members) {
    if (!member.voter || Contains(pre_vote ? candidate.pre_votes : candidate.votes, member.id)) {
      continue;
    }
    output_.messages.push_back({options_.id, member.id, pre_vote ? term() + 1 : term(), request});
  }
}

// A vote counts, for its own node too, only once a crash cannot undo it.
void Core::BallotReachedDisk() {
  if (ballot_.voted_for == kNobody) return;
  if (ballot_.voted_for != options_.id) {
    Send(ballot_.voted_for,
         VoteReply{.granted = true, .priority = options_.priority, .readiness = readiness_});
    return;
  }
  auto* candidate = std::get_if<Candidate>(&role_);
  if (candidate == nullptr) return;
  if (AddSupporter(candidate->votes, options_.id)) {
    BecomeLeader();
    return;
  }
  campaign_at_ = now_ + timing().stagger() + RandomUpTo(2 * timing().stagger());
  AskForVotes(*candidate);
}

// Returns whether the supporters are now a majority.
bool Core::AddSupporter(std::vector<NodeId>& supporters, NodeId id) const {
  if (configuration().IsVoter(id) && !Contains(supporters, id)) supporters.push_back(id);
  return supporters.size() >= configuration().Majority();
}

// A node votes even if it believes itself a learner: its configuration may be out of date (§4.1).
void Core::Handle(const Message& message, const VoteRequest& request) {
  if (damaged() || !AtLeastAsNew(request.last, log_.last())) return;
  const VoteReply grant{.pre_vote = request.pre_vote,
                        .granted = true,
                        .priority = options_.priority,
                        .readiness = readiness_};
  if (request.pre_vote) {
    // While a vote is on its way to the disk, the election that it belongs to may yet succeed.
    if (BallotSynced())
      output_.messages.push_back({options_.id, message.from, message.term, grant});
  } else if (ballot_.voted_for == kNobody) {
    SetBallot({.term = term(), .voted_for = message.from});
    BecomeFollower();
    ResetElectionTimer();
  } else if (ballot_.voted_for == message.from && BallotSynced()) {
    Send(message.from, grant);
  }
}

void Core::Handle(const Message& message, const VoteReply& reply) {
  auto* candidate = std::get_if<Candidate>(&role_);
  if (candidate == nullptr || !reply.granted) return;
  if (reply.pre_vote) {
    if (message.term != term() + 1 || candidate->pre_votes.empty()) return;
    if (AddSupporter(candidate->pre_votes, message.from)) StartElection(false);
    return;
  }
  if (candidate->votes.empty()) return;
  const Standing standing = StandingOf(reply.priority, reply.readiness);
  if (reply.priority != 0 && (candidate->best == kNobody || standing < candidate->best_standing)) {
    candidate->best = message.from;
    candidate->best_standing = standing;
  }
  if (AddSupporter(candidate->votes, message.from)) BecomeLeader();
}

// §3.10
void Core::Handle(const Message& /*message*/, const TimeoutNow& /*request*/) {
  if (configuration().IsVoter(options_.id) && !damaged()) StartElection(true);
}

}  // namespace holdfast::consensus
