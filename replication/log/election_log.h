#pragma once

#include <optional>
#include <string>

#include "replication/consensus/core.h"

namespace holdfast {

// Tells the operator why a node stopped leading or began to campaign, and when it loses or regains
// its vote. One thread may use it.
class ElectionLog {
 public:
  // A line for the log, or nothing. Call it after each tick.
  std::string Explain(const consensus::Core& core, consensus::Time now);

 private:
  consensus::Term term_ = 0;
  bool leading_ = false;
  bool campaigning_ = false;
  bool damaged_ = false;
  std::optional<consensus::Time> answered_;  // As Core::majority_answered.
  consensus::Time last_led_{};               // When this node was last the leader.
};

}  // namespace holdfast
