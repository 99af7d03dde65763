#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>

#include "base/worker.h"
#include "replication/group_messages.h"
#include "replication/membership/calls.h"
#include "replication/membership/mesh.h"
#include "replication/messages/inbox.h"
#include "replication/messages/senders.h"

namespace holdfast {

// Makes the parts that carry published messages, and connects them to the other members and groups.
// Feeds and Upstream do that for read replicas. Any thread may call it.
class MessageExchange final : public GroupMessages {
 public:
  struct Parts {
    const Store& store;
    Driver& driver;
    Persister& persister;
    const Primary& primary;
    const Applier& applier;
    LocalMember& local;
    Mesh& mesh;
    StateMachine& machine;
  };

  explicit MessageExchange(const Parts& parts);

  void SetHooks(Hooks hooks) override;
  bool wanted() const override { return outbox_.wanted(); }
  bool cut_off() const override;
  bool MustWait() override;
  bool Promise(MessageReach reach) override { return outbox_.Promise(reach); }
  void Send(std::string packet, size_t count, MessageReach reach) override;
  void Abandon(size_t count, MessageReach reach) override { outbox_.Abandon(count, reach); }
  Status TakeFromGroup(std::string_view batch) override { return inbox_.TakeFromGroup(batch); }

  // Once the data directory may be written.
  void Start();
  // Takes no more messages, and waits a second at most for those that it has to be sent.
  void Finish();
  // After the network has shut down.
  void Stop();

  // The driver's `changed` hook.
  void Observe(const LogView& view);
  // The applier has moved on.
  void Applied();

  PacketOutbox& outbox() { return outbox_; }
  PacketInbox& inbox() { return inbox_; }
  // Serves the links of Purpose::kPackets.
  const Calls& calls() const { return calls_; }

 private:
  void Pushed(Audience audience);
  std::string AnswerMember(std::string_view batch);
  void Review();
  SenderState OwnState() const;
  Status SendToMember(consensus::NodeId member, PacketSenders::Told& told);
  Status SendToGroup(uint64_t group);

  const Parts parts_;
  const uint64_t boot_id_ = BootId();
  Hooks hooks_;
  const LogOrder order_;
  PacketOutbox outbox_;
  PacketInbox inbox_;
  Calls calls_;
  PacketSenders to_members_;
  PacketSenders to_groups_;

  mutable std::mutex mutex_;  // After the driver's lock.
  LogView view_;              // As of the last change of a role.
  consensus::Term led_term_ = 0;

  // The term in which this node was elected, until its own messages may go. Otherwise 0.
  std::atomic<consensus::Term> taking_over_ = 0;
  std::atomic<bool> messages_wait_ = false;
  // When this node last knew that it had a primary, or was one.
  std::atomic<consensus::Time> led_at_ = {};

  std::atomic<bool> started_ = false;
  Worker deliveries_;
  Worker reviews_;
};

}  // namespace holdfast
