// Published messages on the link between a source and its read replica.
#pragma once

#include <cstdint>
#include <string>

#include "replication/messages/outbox.h"
#include "replication/transport/broadcasts.h"
#include "replication/transport/handshake.h"

namespace holdfast {

// The source's end, for one link and its thread.
class PacketFeed {
 public:
  // What a replica of revision 0 is to get goes into `plain`.
  PacketFeed(PacketOutbox& outbox, const Card& replica, BroadcastQueue& plain);

  // For each of the replica's frames.
  void Answered(const peer::Frame& answer);
  // May be called under the driver's lock.
  bool has_news() const { return outbox_.WaitsFor(kToReaders, id_); }
  // Puts the next packets into `frame`, and sends ahead what does not fit.
  Status Fill(peer::Frame& frame, Link& link, Link::Duration timeout);

 private:
  PacketOutbox& outbox_;
  BroadcastQueue& plain_;
  const uint64_t id_;
  const consensus::Time linked_at_;
  bool takes_packets_ = false;
  uint64_t sent_ = 0;
};

// The replica's end. Receives the source's next frame, and returns the batch that came with it,
// which may be empty.
Result<std::string> ReceiveWithPackets(Link& link, peer::Frame& frame, Link::Duration timeout);

}  // namespace holdfast
