#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replication/messages/group_watch.h"
#include "replication/messages/log_order.h"
#include "replication/messages/outbox.h"
#include "replication/messages/sender_watch.h"
#include "replication/messages/stream_heads.h"

namespace holdfast {

// Takes the packets of other nodes, passes them on, and delivers them when their turn in the log
// has come. It notices when some are missing, or may be. Any thread may call it, but not under the
// driver's lock.
class PacketInbox {
 public:
  // They come one at a time.
  struct Hooks {
    std::function<void(std::string)> deliver;
    std::function<void(const MissedMessages&)> missed;
  };
  // What this node knows of the others at one moment.
  struct Surroundings {
    consensus::Term term = 0;
    consensus::NodeId leader = consensus::kNobody;
    bool leads = false;
    bool leader_sends = false;  // It is another node, of a revision that sends packets.
    // It needs no other node, or hears from its primary. Not for a read replica.
    bool in_touch = false;
    bool following = false;
    bool in_cluster = false;
    std::vector<OtherGroups::Entry> groups = {};
  };

  PacketInbox(PacketOutbox& outbox, const LogOrder& order, Hooks hooks);

  // After an error, the batch must be sent again. The first may block for a second or so.
  Status TakeFromMember(std::string_view bytes);
  Status TakeFromGroup(std::string_view bytes);
  // For each frame that a read replica gets. `bytes` may be empty.
  Status TakeFromSource(std::string_view bytes);

  // Ten times a second.
  void Review(const Surroundings& around);
  // For a new primary, after a Review in its term. Whether all that its predecessors published has
  // been delivered and passed on, or counted as missed. One that was idle and is silent is given up
  // only if this node `has_messages`.
  bool SettlePredecessors(consensus::Term term, bool has_messages);
  bool has_waiting() const { return has_waiting_; }
  void DeliverDue();
  // Ends the waits of TakeFromMember.
  void Interrupt();

 private:
  struct Waiting {
    Packet packet;
    consensus::Duration since;
  };

  Result<PacketBatch> Open(std::string_view bytes) const;
  std::optional<Waiting> First();
  // With delivery_mutex_ held. False if one is left that waits for the log.
  bool DeliverWaiting();

  // These need mutex_.
  SenderWatch::Clocks clocks() const;
  void Accept(const PacketBatch& batch, std::initializer_list<Audience> pass_to);
  void Enqueue(Packet packet);
  // Here, and on this node's read replicas.
  void Miss(MessageReach reach, std::string_view cause, consensus::Time until);
  void MissMember(consensus::Time until, bool tell_other_groups);

  PacketOutbox& outbox_;
  const LogOrder& order_;
  const Hooks hooks_;
  const consensus::Time started_;
  std::atomic<bool> has_waiting_ = false;

  std::mutex delivery_mutex_;  // Before mutex_. Only its holder takes from `waiting_`.

  std::mutex mutex_;
  std::condition_variable watch_changed_;
  bool interrupted_ = false;
  consensus::Time reviewed_at_;
  consensus::Duration awake_ = {};
  consensus::Duration in_touch_at_ = {};
  std::optional<consensus::Time> source_heard_at_;
  consensus::Term term_ = 0;
  StreamHeads heads_;
  SenderWatch watch_;
  GroupWatch groups_;
  std::deque<Waiting> waiting_;
  PacketBudget budget_;
};

}  // namespace holdfast
