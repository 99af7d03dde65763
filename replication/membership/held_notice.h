#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include "replication/consensus/messages.h"

namespace holdfast {

// While entries follow each other closely, keeps back the notice of a commit, since the next of
// them brings the same news. Needs its owner's lock.
class HeldNotice {
 public:
  // After the last entries. So long can a replica's read of what they wrote be delayed.
  static constexpr consensus::Duration kLongestHold = std::chrono::milliseconds(1);

  // Is shown every Append to one peer, in order. Returns whether it keeps this one.
  bool Holds(const consensus::Message& message, consensus::Time now) {
    const auto& append = std::get<consensus::Append>(message.body);
    held_.reset();
    if (append.notice && now < until_) held_ = message;
    if (!append.entries.empty()) {
      if (now - std::exchange(entries_at_, now) < kLongestHold) until_ = now + kLongestHold;
    }
    return held_.has_value();
  }
  // The notice, if one is held and has to go now.
  std::optional<consensus::Message> TakeDue(consensus::Time now) {
    return now < until_ ? std::nullopt : std::exchange(held_, std::nullopt);
  }
  // When TakeDue must be called next. Nothing while no notice is held, or would be.
  std::optional<consensus::Time> due(consensus::Time now) const {
    return held_ || now < until_ ? std::optional(until_) : std::nullopt;
  }

 private:
  std::optional<consensus::Message> held_;
  consensus::Time entries_at_{};
  consensus::Time until_{};
};

}  // namespace holdfast
