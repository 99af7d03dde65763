#include "replication/log/election_log.h"

#include <fmt/core.h>

namespace holdfast {

std::string ElectionLog::Explain(const consensus::Core& core, consensus::Time now) {
  const auto ms_since = [&](consensus::Time then) {
    return std::chrono::duration_cast<std::chrono::milliseconds>(now - then).count();
  };
  const auto timeout = core.timing().timeout;
  std::string line;
  if (leading_ && core.term() != term_) {
    line = fmt::format("Stepping down: term {} has begun", core.term());
  } else if (leading_ && !core.leading() && answered_ && *answered_ < now - timeout) {
    line = fmt::format("Stepping down: no majority has answered for {} ms", ms_since(*answered_));
  } else if (!campaigning_ && core.campaigning() && core.configuration().CountVoters() > 1) {
    const bool silence = !leading_ && core.term() == term_ && core.led_at() > last_led_;
    line = silence ? fmt::format("Asking for votes: the primary has been silent for about {} ms",
                                 ms_since(core.led_at()))
                   : "Asking for votes";
  } else if (damaged_ != core.damaged()) {
    line = damaged_ ? "The log is whole again"
                    : "The log lacks entries that it had synced, and waits for their repair";
    damaged_ = core.damaged();
  }
  term_ = core.term();
  leading_ = core.leading();
  campaigning_ = core.campaigning();
  answered_ = leading_ ? core.majority_answered() : std::nullopt;
  if (leading_) last_led_ = now;
  return line;
}

}  // namespace holdfast
