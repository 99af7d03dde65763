// Taking the leader's log (§3.5) and snapshots (§5.1).
#include <algorithm>
#include <utility>

#include "replication/consensus/core.h"

namespace holdfast::consensus {

void Core::BecomeFollower() {
  if (leading()) {
    rank_ = static_cast<uint32_t>(configuration().CountVoters() - 1);
    leaders_timing_ = timing();
    ResetElectionTimer();
  }
  // Whoever caused this gets time to win.
  campaign_at_ = std::max(campaign_at_, now_ + timing().stagger() + RandomUpTo(timing().stagger()));
  role_ = Follower{};
}

Follower& Core::HearFromLeader(NodeId id) {
  INVARIANT(!leading());
  if (campaigning()) role_ = Follower{};
  auto& follower = std::get<Follower>(role_);
  follower.leader = id;
  led_at_ = now_;
  promised_until_ = std::max(promised_until_, now_ + leaders_timing_.timeout);
  stall_forgiven_ = false;
  ResetElectionTimer();
  return follower;
}

// The answer needs no sync, not even of a new term: a restart renews the promise by itself.
void Core::Handle(const Message& message, const Heartbeat& heartbeat) {
  rank_ = heartbeat.rank;
  leaders_timing_ = {heartbeat.timeout};
  const Follower& follower = HearFromLeader(message.from);
  if (heartbeat.term_start != 0 && !CheckLeadersLog({heartbeat.term_start, term()})) return;
  if (!CheckOwnLog(heartbeat)) return;
  // A damaged log need not be the one that it reported.
  const Index known = damaged() ? follower.matched_index : heartbeat.commit_index;
  commit_index_ = std::max(commit_index_, std::min(heartbeat.commit_index, known));
  EndRepairIfWhole(follower);
  Send(message.from, HeartbeatReply{heartbeat.sent_at, options_.priority, repair_ ? repair_->id : 0,
                                    heartbeat.timeout, readiness_});
}

void Core::Handle(const Message& message, Append& append) {
  Follower& follower = HearFromLeader(message.from);
  Position position = append.previous;
  if (!CheckLeadersLog(position)) return;
  for (const Entry& entry : append.entries) {
    position = {position.index + 1, entry.term};
    if (!CheckLeadersLog(position)) return;
  }
  // What was compacted has committed, so it is the leader's too.
  if (append.previous.index >= log_.base().index && !log_.Holds(append.previous)) {
    Send(message.from, AppendRejected{append.previous.index, log_.LastWithin(append.previous)});
    return;
  }
  const Index end = append.previous.index + append.entries.size();
  StoreEntries(append);
  follower.matched_index = std::max({follower.matched_index, end, log_.base().index});
  commit_index_ = std::max(commit_index_, std::min(append.commit_index, follower.matched_index));
  follower.reports_written = append.report_written;
  // What is not synced yet is reported as it reaches the disk.
  const bool answers_now = !append.notice && follower.matched_index <= synced_index_;
  answers_now ? Accept(follower) : ReportProgress(follower);
}

void Core::StoreEntries(Append& append) {
  Index index = append.previous.index;
  for (Entry& entry : append.entries) {
    ++index;
    if (index <= log_.base().index || log_.Holds({index, entry.term})) continue;
    if (index <= log_.last().index) DropEntriesAfter(index - 1);
    AppendEntry(std::move(entry));
  }
}

void Core::Handle(const Message& message, const InstallSnapshot& install) {
  Follower& follower = HearFromLeader(message.from);
  const Position last = install.prefix.last;
  if (!CheckLeadersLog(last)) return;
  if (last.index > commit_index_ && !log_.Holds(last)) {
    LimitStored(commit_index_);
    log_ = LogOutline(install.prefix);
    Write& write = OpenWrite();
    write.snapshot = install.prefix;
    write.entries.clear();
  }
  commit_index_ = std::max(commit_index_, last.index);
  follower.matched_index = std::max(follower.matched_index, last.index);
  ReportProgress(follower);
}

void Core::Accept(Follower& follower) {
  follower.reported_synced = std::min(follower.matched_index, synced_index_);
  follower.reported_written =
      follower.reports_written ? std::min(follower.matched_index, written_index_) : 0;
  Send(follower.leader, AppendAccepted{follower.reported_synced, follower.reported_written});
}

void Core::ReportProgress(Follower& follower) {
  const Index matched = follower.matched_index;
  if (std::min(matched, synced_index_) > follower.reported_synced ||
      (follower.reports_written && std::min(matched, written_index_) > follower.reported_written)) {
    Accept(follower);
  }
}

bool Core::reports_written() const {
  const auto* follower = std::get_if<Follower>(&role_);
  return follower != nullptr && follower->reports_written;
}

}  // namespace holdfast::consensus
