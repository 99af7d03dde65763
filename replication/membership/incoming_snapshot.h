#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "base/result.h"
#include "replication/consensus/types.h"
#include "replication/transport/network.h"

namespace holdfast {

// Lets a member receive one snapshot at a time. Any thread.
class IncomingSnapshot {
 public:
  // Calls `receive`, which reads from `link`. A leader of a later term ends the transfer before it,
  // whose sender may be silent: until it has this member, it may be unable to commit.
  Status Run(Link& link, consensus::Term term, const std::function<Status()>& receive);
  bool running() const;

 private:
  mutable std::mutex mutex_;
  std::condition_variable ended_;
  Link* link_ = nullptr;
  consensus::Term term_ = 0;
};

}  // namespace holdfast
