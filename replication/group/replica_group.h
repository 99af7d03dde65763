#pragma once

#include <memory>
#include <mutex>

#include "base/operation_queue.h"
#include "replication/followers/feeds.h"
#include "replication/followers/upstream.h"
#include "replication/group.h"
#include "replication/log/applier.h"
#include "replication/log/copy_waits.h"
#include "replication/log/disk_watch.h"
#include "replication/log/election_log.h"
#include "replication/membership/calls.h"
#include "replication/membership/handover.h"
#include "replication/membership/membership_changes.h"
#include "replication/membership/mesh.h"

namespace holdfast {

// The parts of a Group, wired together. Threads are as group.h says.
class ReplicaGroup final : public Group {
 public:
  ReplicaGroup(GroupOptions options, std::unique_ptr<Disk> disk, std::unique_ptr<Store> store,
               consensus::StoredState stored, StateMachine& machine);
  ~ReplicaGroup() override { Stop(); }

  // Opens the peer port if this node has peers, or is to have some.
  Status Listen();

  void Start() override;
  void Stop() override;
  void Wake() override { primary_.Wake(); }
  bool HoldsLease() const override { return primary_.HoldsLease(); }
  GroupStatus status() const override;
  void TakeSnapshot(Done done) override { snapshotter_.Request(std::move(done)); }
  void OpenSnapshot(std::function<void(Result<std::shared_ptr<PieceReader>>)> done) override;
  void ReadPiece(std::shared_ptr<PieceReader> reader,
                 std::function<void(Result<std::optional<std::string>>)> done) override;
  void SetLogging(bool logging, Done done) override;
  void SetDurability(Durability durability) override { primary_.SetDurability(durability); }
  void Broadcast(std::string message) override;
  CallOutcome Call(const Address& node, std::string_view request,
                   std::chrono::nanoseconds timeout) override {
    return calls_.Call(node, request, timeout);
  }
  CallOutcome CallMember(const Address& member, std::string_view request,
                         std::chrono::nanoseconds timeout) override {
    return member_calls_.Call(member, request, timeout);
  }
  void RevokeTickets(const std::string& user, bool end_links) override {
    local_.RevokeTickets(user, end_links);
  }
  void SyncSoon() override;
  void SetPriority(int priority) override { local_.SetPriority(priority); }
  void SetPasswords(GroupPasswords passwords) override {
    local_.SetPasswords(std::move(passwords));
  }
  uint64_t AwaitCopies(CopiesWanted wanted, std::function<void(Copies)> done) override;
  void EndWait(uint64_t ticket) override;
  Status AbortFailover() override { return handover_.Abort(); }
  void NoteListed(const Address& primary) override;
  void Failover(FailoverRequest request, Done done) override;
  void AddMember(Address address, Done done) override;
  void RemoveMember(std::string member, Done done) override;
  void Follow(std::optional<Address> source, Done done) override;
  void Recover(Done done) override;
  void OpenPeerPort(std::string user, std::function<void(Result<PeerPort>)> done) override;

 private:
  // replica_group.cc
  Status TakePart();
  Status SettleIdentity();
  void Observe(const LogView& view, const consensus::Core& core);
  void Tick();
  void YieldIfUnfit(const LogView& view);
  void CheckWaits();
  void Deliver(std::string message);
  void Serve(Link& link);
  Result<Card> Admit(const Hello& hello);

  // replica_group_operations.cc
  Status StartFollowing(const Address& source, const std::function<void()>& started);
  Status StopFollowing();
  Status BecomeSingle(const std::string& address = "");
  Status AwaitServing();
  void PostFailover(FailoverRequest request, Done done);
  Status HandOverFor(const std::string& target);

  // replica_group_status.cc
  void PublishStatus();
  std::optional<Address> PrimaryAddress() const;
  void DescribeMembers(GroupStatus& status) const;
  void DescribeStorage(GroupStatus& status) const;

  const GroupOptions options_;
  StateMachine& machine_;
  const std::unique_ptr<Disk> disk_;
  const std::unique_ptr<Store> store_;
  Driver driver_;
  Snapshotter snapshotter_;
  Primary primary_;
  Applier applier_;
  DiskWatch disk_watch_;
  const std::unique_ptr<Network> network_;
  LocalMember local_;
  Mesh mesh_;
  Feeds feeds_;
  Upstream upstream_;
  Placement placement_;
  MembershipChanges membership_;
  Handover handover_;
  Calls calls_;
  Calls member_calls_;
  CopyWaits waits_;
  OperationQueue operations_;

  std::atomic<bool> started_ = false;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> taking_part_ = false;
  std::atomic<bool> yielding_ = false;
  consensus::Index synced_sum_ = 0;  // Under the driver's lock.
  std::mutex status_mutex_;
  std::optional<GroupStatus> published_;
  ElectionLog election_log_;
  Worker ticker_;
};

}  // namespace holdfast
