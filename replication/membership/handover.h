// A planned change of primary.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "replication/log/persister.h"
#include "replication/membership/mesh.h"

namespace holdfast {

// The primary's side. One thread at a time may call Run, KeepWaiting and AtOnce, which block, and
// any the rest.
class Handover {
 public:
  Handover(Driver& driver, Persister& persister, Primary& primary)
      : driver_(driver), persister_(persister), primary_(primary) {}

  // Holds writes until the successor has caught up, and then goes on as AtOnce. Calls `started`
  // when the request says.
  Status Run(const FailoverRequest& request, const std::function<void()>& started);
  // A request `until_aborted` may outlast Run, while writes go on. This takes that wait a short
  // step further, and tries again once the successor is close. False when there is no such wait.
  bool KeepWaiting();
  // Stops admitting work, lets it commit, and passes the lead to the best successor. Returns when
  // another node leads, or when this one serves again.
  Status AtOnce();
  // Ends the wait of Run.
  Status Abort();
  // Ends that wait, now and later.
  void StopWaiting() { stopping_ = true; }
  FailoverState state() const { return state_; }

 private:
  struct Wait {
    FailoverRequest request;
    consensus::Term term = 0;
    consensus::Time next_try{};
    // The end of the log at that time. A successor that has it soon after is close.
    consensus::Index mark = 0;
    consensus::Time marked_at{};
  };

  Status Try(const std::function<void()>& caught_up);
  // kNobody if the time is up.
  Result<consensus::NodeId> AwaitHeir();
  // A successor that has the log up to `index`, or all of it, and has answered since; or kNobody.
  Result<consensus::NodeId> FindHeir(std::optional<consensus::Index> index, consensus::Time since);
  Status CallOff(Status why);
  Status Transfer(consensus::NodeId heir);

  Driver& driver_;
  Persister& persister_;
  Primary& primary_;
  Wait wait_;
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
