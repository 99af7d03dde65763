// A planned change of primary.
#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "replication/log/persister.h"
#include "replication/membership/mesh.h"

namespace holdfast {

// The primary's side. One thread at a time may call Run and AtOnce, which block, and any the rest.
class Handover {
 public:
  Handover(Driver& driver, Persister& persister, Primary& primary)
      : driver_(driver), persister_(persister), primary_(primary) {}

  // Holds writes until the successor has caught up, and then goes on as AtOnce. Calls `started`
  // when the request says.
  Status Run(const FailoverRequest& request, const std::function<void()>& started);
  // Stops admitting work, lets it commit, and passes the lead to the best successor. Returns when
  // another node leads, or when this one serves again.
  Status AtOnce();
  // Ends the wait of Run.
  Status Abort();
  // Ends that wait, now and later.
  void StopWaiting() { stopping_ = true; }
  FailoverState state() const { return state_; }

 private:
  Result<consensus::NodeId> AwaitHeir(const FailoverRequest& request);
  Status Transfer(consensus::NodeId heir);

  Driver& driver_;
  Persister& persister_;
  Primary& primary_;
  std::atomic<FailoverState> state_ = FailoverState::kNone;
  std::atomic<bool> stopping_ = false;
};

// On a replica: asks the primary to hand over to the member at `target` or, if that is empty, to
// the best successor. Blocks.
Status AskForHandover(Driver& driver, LocalMember& local_member, Mesh& mesh,
                      const std::string& target);

// The primary's side of that. `hand_over` returns once it has started.
Status ServeHandover(Link& link, const std::function<Status(const std::string&)>& hand_over);

}  // namespace holdfast
