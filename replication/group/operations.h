#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/operation_queue.h"
#include "replication/followers/feeds.h"
#include "replication/group/group_changes.h"
#include "replication/membership/handover.h"
#include "replication/membership/membership_changes.h"

namespace holdfast {

// Runs what an operator asks of the group, one thing after another on a thread of its own. Any
// thread may call it, and only Stop and HandOverFor block.
class Operations {
 public:
  using Done = Group::Done;

  Operations(Driver& driver, LocalMember& local_member, Mesh& mesh, const Feeds& feeds,
             MembershipChanges& membership, Handover& handover, GroupChanges& group_changes);
  // Those that came earlier wait until now.
  void Start() { queue_.Start(); }
  void Stop() { queue_.Stop(); }

  // As in Group, so their errors are for a client.
  void ReadPiece(std::shared_ptr<PieceReader> reader,
                 std::function<void(Result<std::optional<std::string>>)> done);
  void Failover(FailoverRequest request, Done done);
  void AddMember(const Address& address, Done done);
  void RemoveMember(const std::string& member, Done done);
  void Follow(const std::optional<Address>& source, Done done);
  void Recover(Done done);
  void OpenPeerPort(std::string user, std::function<void(Result<PeerPort>)> done);

  // A failover that a replica asks for. Returns once it has started.
  Status HandOverFor(const std::string& target);
  // Queues a handover to the best successor, unless it has already.
  void Yield();

 private:
  void PostFailover(FailoverRequest request, Done done);
  void PostWaitStep();

  Driver& driver_;
  LocalMember& local_;
  Mesh& mesh_;
  const Feeds& feeds_;
  MembershipChanges& membership_;
  Handover& handover_;
  GroupChanges& group_changes_;
  std::atomic<bool> yielding_ = false;
  OperationQueue queue_;
};

}  // namespace holdfast
