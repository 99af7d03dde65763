#pragma once

#include <atomic>
#include <memory>

#include "replication/group.h"
#include "replication/group/copy_counter.h"
#include "replication/group/group_changes.h"
#include "replication/group/link_dispatcher.h"
#include "replication/group/operations.h"
#include "replication/group/status_reporter.h"
#include "replication/group/ticker.h"
#include "replication/membership/key_transfer.h"
#include "replication/messages/message_exchange.h"

namespace holdfast {

// Makes the parts of a Group, starts and stops them in order, and passes each call to the part that
// it is for. Threads are as group.h says.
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
  GroupStatus status() const override { return status_.status(); }
  void TakeSnapshot(Done done) override { snapshotter_.Request(std::move(done)); }
  void OpenSnapshot(std::function<void(Result<std::shared_ptr<PieceReader>>)> done) override;
  void ReadPiece(std::shared_ptr<PieceReader> reader,
                 std::function<void(Result<std::optional<std::string>>)> done) override {
    operations_.ReadPiece(std::move(reader), std::move(done));
  }
  void SetLogging(bool logging, Done done) override;
  void SetDurability(Durability durability) override { primary_.SetDurability(durability); }
  GroupMessages& messages() override { return messages_; }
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
  void SetPorts(uint16_t port, uint16_t sentinel_port) override {
    local_.SetPorts(port, sentinel_port);
  }
  void SetPriority(int priority) override { local_.SetPriority(priority); }
  void SetFailoverTimeout(std::chrono::milliseconds timeout) override {
    driver_.SetTiming({timeout});
  }
  void SetPasswords(GroupPasswords passwords) override {
    local_.SetPasswords(std::move(passwords));
  }
  uint64_t AwaitCopies(CopiesWanted wanted, std::function<void(Copies)> done) override {
    return copies_.Await(wanted, std::move(done));
  }
  void EndWait(uint64_t ticket) override { copies_.EndWait(ticket); }
  Status AbortFailover() override { return handover_.Abort(); }
  void NoteListed(const Address& primary) override;
  void Failover(FailoverRequest request, Done done) override {
    operations_.Failover(std::move(request), std::move(done));
  }
  void AddMember(Address address, Done done) override {
    operations_.AddMember(address, std::move(done));
  }
  void RemoveMember(std::string member, Done done) override {
    if (feeds_.ForgetMissing(member)) return done(Ok());
    operations_.RemoveMember(member, std::move(done));
  }
  void Follow(std::optional<Address> source, Done done) override {
    operations_.Follow(source, std::move(done));
  }
  void Recover(Done done) override { operations_.Recover(std::move(done)); }
  void OpenPeerPort(std::string user, std::function<void(Result<PeerPort>)> done) override;

 private:
  bool HasOtherMembers() const;
  Status TakePart(bool store_is_open);
  void Observe(const LogView& view, const consensus::Core& core);
  void Deliver(std::string message);

  const GroupOptions options_;
  StateMachine& machine_;
  const std::unique_ptr<Disk> disk_;
  const std::unique_ptr<Store> store_;
  Driver driver_;
  Persister persister_;
  Snapshotter snapshotter_;
  Primary primary_;
  Arrivals arrivals_;
  Applier applier_;
  DiskWatch disk_watch_;
  const std::unique_ptr<Network> network_;
  LocalMember local_;
  Mesh mesh_;
  KeyTransfer keys_;
  MessageExchange messages_;
  Feeds feeds_;
  Upstream upstream_;
  Placement placement_;
  MembershipChanges membership_;
  Handover handover_;
  Calls calls_;
  Calls member_calls_;
  StatusReporter status_;
  GroupChanges group_changes_;
  Operations operations_;
  CopyCounter copies_;
  LinkDispatcher links_;
  ReadinessWatch readiness_;
  Ticker ticker_;

  std::atomic<bool> started_ = false;
  std::atomic<bool> stopped_ = false;
};

}  // namespace holdfast
