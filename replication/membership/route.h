#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "replication/log/driver.h"
#include "replication/membership/held_notice.h"
#include "replication/membership/local_member.h"
#include "replication/transport/broadcasts.h"

namespace holdfast {

// All that this node sends to one peer. Heartbeats, entries and snapshots each have a thread and a
// connection, so that none waits behind another. A short message skips that thread if its link is
// direct and idle. Any thread may call it; only its end blocks.
class Route {
 public:
  struct Contact {
    std::string address;
    std::optional<Card> card;
    consensus::Time heard_at{};
    // What it had committed when contact was last made after a silence.
    consensus::Index commit_when_met = 0;
  };

  Route(consensus::NodeId id, std::string address, Store& store, Driver& driver,
        LocalMember& local_member);
  ~Route();
  void AskToStop();

  // Under the driver's lock.
  void Send(consensus::Message message, const LogTail& tail);
  void SendSnapshot(consensus::SnapshotOrder order);
  void Broadcast(SharedMessage message);
  // This node's card has changed.
  void Announce();

  // What a peer says of its own address overrules the configuration.
  void SetAddress(std::string address);
  // Unless a newer card has come since `at`.
  void Heard(Card card, consensus::Time at = BootTime());
  Contact contact() const;

 private:
  struct Lane {
    const consensus::Duration timeout;
    const consensus::Duration ping_interval;
    // Under mutex_.
    std::deque<consensus::Message> queue;
    std::shared_ptr<Link> link;
    bool sending = false;  // The worker has taken a frame, and not sent it yet.
    consensus::Time ping_at{};
    Link* dialing = nullptr;
    bool dial_again = false;  // `dialing` was cancelled, since a new dial would be quicker.
    // The worker's own.
    consensus::Time dial_at{};
    std::deque<consensus::Time> unanswered;  // When each card left whose answer is not read yet.
    Worker worker;
  };

  void Round(Lane& lane);
  Result<std::shared_ptr<Link>> Connect(Lane& lane);
  Result<Greeted> Dial(Lane& lane);
  // These two need mutex_.
  bool SendAtOnce(Lane& lane, const consensus::Message& message, const LogTail& tail);
  void SkipBackoffs();
  void SleepUntilNoticeIsDue();
  Status SendQueued(Lane& lane, Link& link);
  Status ReadAnswers(Lane& lane, Link& link);
  bool FillFrame(Lane& lane, peer::Frame& frame);
  void Break(Lane& lane, const Status& why);
  void SnapshotRound();
  Status StreamSnapshot(const consensus::SnapshotOrder& order);

  const consensus::NodeId id_;
  Store& store_;
  Driver& driver_;
  LocalMember& local_;
  BroadcastQueue broadcasts_;

  mutable std::mutex mutex_;
  Contact contact_;
  std::string last_complaint_;
  HeldNotice notice_;
  std::optional<consensus::SnapshotOrder> order_;
  std::shared_ptr<Link> snapshot_link_;

  Lane control_;
  Lane bulk_;
  Worker snapshots_;
};

}  // namespace holdfast
