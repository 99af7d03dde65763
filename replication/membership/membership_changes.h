#pragma once

#include <functional>
#include <map>
#include <string>

#include "replication/log/persister.h"
#include "replication/membership/mesh.h"
#include "replication/membership/placement.h"

namespace holdfast {

// The thread that decides who is in the group. It finds this node in `--peers`, founds the group,
// and on the primary takes in empty nodes, promotes them and retires the IDs that they replace. Any
// thread may call it.
class MembershipChanges {
 public:
  MembershipChanges(const GroupOptions& options, Driver& driver, Persister& persister,
                    Primary& primary, LocalMember& local_member, Mesh& mesh, Placement& placement);
  // Once the store can be written.
  void Start();
  void AskToStop() { worker_.AskToStop(); }
  void Stop() { worker_.Stop(); }

  // These block. Their errors name the cause, without a code.
  Status Add(const Address& address);
  Status Remove(const std::string& member);
  // A member has dialed this node by its ID, so if it has no group yet, that is its group.
  Status Join(uint64_t group_id);

 private:
  using Change = std::function<Result<consensus::Index>(consensus::Core&)>;

  void Round();
  Result<Card> Probe(const std::string& address);
  void FindSelf();
  Status TryToFound();
  void Tend(const LogView& view);
  void TendLearner(const consensus::Member& learner, const consensus::Configuration& members);
  void LookForNewcomers(const consensus::Configuration& members);
  void TellOfListing(const std::string& address);
  Status Admit(const Card& card, const std::string& address);
  Status UpdateOwnAddress();
  Status Commit(const Change& change);
  void Complain(const std::string& text);

  const GroupOptions& options_;
  Driver& driver_;
  Persister& persister_;
  Primary& primary_;
  LocalMember& local_;
  Mesh& mesh_;
  Placement& placement_;

  // The worker's own.
  bool found_self_ = false;
  consensus::Index earlier_commit_ = UINT64_MAX;
  consensus::Time look_at_{};
  consensus::Time tell_at_{};
  std::map<std::string, consensus::Time> complaints_;  // When each is due in the log.

  Worker worker_;
};

// The member with this ID or address. A member that votes comes before one that is to replace it.
const consensus::Member* FindMember(const consensus::Configuration& members,
                                    const std::string& name);

}  // namespace holdfast
