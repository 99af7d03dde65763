#include "replication/messages/sender_watch.h"

#include <algorithm>

namespace holdfast {
namespace {

using namespace std::chrono_literals;

// How long a new primary's packets wait for a word from the former one.
constexpr auto kWaitIfIdle = 300ms;
constexpr auto kWaitIfBusy = 1s;
// A busy sender is never silent for so long. A new primary acts on that before clients come.
constexpr auto kSilentIfBusy = 300ms;
// After this long, that a sender was idle says nothing about the time before its end.
constexpr auto kIdleKnownFor = 5s;

}  // namespace

bool SenderWatch::Heard(const SenderState& sender, consensus::Term term, Clocks now) {
  const auto known = senders_.find(sender.node_id);
  // After a crash of its machine, a sender cannot tell what it had left unsent.
  const bool rebooted = known != senders_.end() && known->second.state.boot_id != 0 &&
                        known->second.state.boot_id != sender.boot_id &&
                        known->second.MayHavePublished(term);
  senders_[sender.node_id] = {.state = sender, .heard_at = now, .watched = !sender.last};
  newest_led_term_ = std::max(newest_led_term_, sender.led_term);
  return rebooted;
}

void SenderWatch::Expect(consensus::NodeId leader, consensus::Term term, Clocks now) {
  Sender& sender = senders_[leader];
  // What it has said in this term, it may have said as a candidate.
  if (sender.state.term > term || (sender.state.term == term && newest_led_term_ >= term)) return;
  sender = {.state = {.node_id = leader,
                      .boot_id = sender.state.boot_id,
                      .term = term,
                      .led_term = term,
                      .may_publish = true},
            .heard_at = now};
}

bool SenderWatch::Review(consensus::Term term, consensus::NodeId leader, bool leads, Clocks now) {
  if (leader != consensus::kNobody) newest_led_term_ = std::max(newest_led_term_, term);
  bool missed = false;
  for (auto& [id, sender] : senders_) {
    if (leader != consensus::kNobody && leader != id && sender.state.term < term) {
      // Another has won this term, but this one may have led unseen in a term between.
      if (sender.watched && sender.state.led_term == 0 && sender.state.term + 1 < term) {
        sender.state.led_term = term - 1;
        sender.state.may_publish = true;
      }
      sender.state.term = term;
    }
    if (sender.state.led_term != 0 && sender.state.led_term < newest_led_term_) {
      missed |= GivesUpOnFormerPrimary(sender, leads, now);
    }
    if (now.awake - sender.heard_at.awake > kMessagePatience) {
      missed |= sender.MayHavePublished(term);
      sender.watched = false;
    }
  }
  std::erase_if(senders_, [&](const auto& entry) {
    return entry.first != leader && now.awake - entry.second.heard_at.awake > kMessagePatience;
  });
  return missed;
}

// One that was idle is given time to restart and say whether it had anything unsent.
bool SenderWatch::GivesUpOnFormerPrimary(Sender& sender, bool leads, Clocks now) const {
  if (!sender.superseded_at) sender.superseded_at = now;
  const bool busy = sender.state.busy || now.real - sender.heard_at.real > kIdleKnownFor;
  const consensus::Duration wait = busy ? consensus::Duration(kWaitIfBusy) : kWaitIfIdle;
  const bool gone = leads && sender.state.busy && now.awake - sender.heard_at.awake > kSilentIfBusy;
  if (!gone && now.awake - sender.superseded_at->awake < wait) return false;
  sender.state.led_term = 0;
  if (!busy || !sender.watched) return false;
  GiveUp(sender);
  return true;
}

void SenderWatch::GiveUp(Sender& sender) const {
  sender.superseded_at.reset();
  sender.watched = in_cluster_;
}

bool SenderWatch::HasSilentPrimary() const {
  return std::ranges::any_of(senders_,
                             [](const auto& entry) { return entry.second.IsSilentPrimary(); });
}

std::optional<consensus::Time> SenderWatch::GiveUpOnSilentPrimaries() {
  std::optional<consensus::Time> missed_until;
  for (auto& [id, sender] : senders_) {
    if (!sender.IsSilentPrimary()) continue;
    missed_until = std::max(missed_until, std::optional(sender.superseded_at->real));
    GiveUp(sender);
  }
  return missed_until;
}

bool SenderWatch::AwaitsPrimaryBefore(consensus::Term led_term) const {
  return std::ranges::any_of(senders_, [&](const auto& entry) {
    return entry.second.state.led_term != 0 && entry.second.state.led_term < led_term;
  });
}

}  // namespace holdfast
