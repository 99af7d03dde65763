#pragma once

#include "replication/consensus/types.h"

namespace holdfast {

// Times a node's way to a point in the log, one point after another. So it notices whatever holds
// up the applier, without knowing the cause. One thread at a time.
class ApplyLag {
 public:
  // Whether it takes the node over `limit` to get from `applied` to `due`. Call it several times
  // within that time.
  bool Exceeds(consensus::Index applied, consensus::Index due, consensus::Time now,
               consensus::Duration limit) {
    const bool late = goal_ != 0 && now - set_at_ > limit;
    if (applied < goal_) return exceeded_ = exceeded_ || late;
    // One that is steadily behind reaches each goal too, but late. A process that merely did not
    // run is not taken for such a one.
    exceeded_ = exceeded_ && late && applied < due;
    goal_ = due;
    set_at_ = now;
    return exceeded_;
  }

 private:
  consensus::Index goal_ = 0;
  consensus::Time set_at_{};
  bool exceeded_ = false;
};

}  // namespace holdfast
