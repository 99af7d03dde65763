#include "replication/followers/packet_feed.h"

#include <functional>
#include <string_view>
#include <utility>

#include "base/worker.h"
#include "proto/peer.pb.h"

namespace holdfast {
namespace {

constexpr size_t kPartBytes = size_t{4} << 20;

}  // namespace

PacketFeed::PacketFeed(PacketOutbox& outbox, const Card& replica, BroadcastQueue& plain)
    : outbox_(outbox),
      plain_(plain),
      id_(replica.disk_id ^ std::hash<std::string>()(replica.address)),
      linked_at_(BootTime()) {}

void PacketFeed::Answered(const peer::Frame& answer) {
  takes_packets_ = answer.takes_packets();
  outbox_.HeardFromReader(id_);
  outbox_.Acknowledge(kToReaders, id_, sent_);
}

Status PacketFeed::Fill(peer::Frame& frame, Link& link, Link::Duration timeout) {
  PacketBacklog::Slice slice = outbox_.Read(kToReaders, id_);
  sent_ = slice.end;
  if (!takes_packets_) {
    // It cannot tell which it has had over an earlier link.
    for (const Packet& packet : slice.packets) {
      if (packet.kind == Packet::Kind::kMessages && packet.at >= linked_at_) {
        plain_.Push(packet.data);
      }
    }
    return Ok();
  }
  if (slice.packets.empty()) return Ok();
  const std::string batch = EncodeBatch({std::move(slice.packets)}, BootTime());
  std::string_view rest = batch;
  for (; rest.size() > kPartBytes; rest.remove_prefix(kPartBytes)) {
    peer::Frame part;
    part.set_packets(std::string(rest.substr(0, kPartBytes)));
    part.set_packets_continue(true);
    TRY(link.Send(part, timeout));
  }
  frame.set_packets(std::string(rest));
  return Ok();
}

Result<std::string> ReceiveWithPackets(Link& link, peer::Frame& frame, Link::Duration timeout) {
  std::string batch;
  do {
    TRY(link.Receive(frame, timeout));
    if (batch.size() > INT32_MAX) return Error("a batch of messages is too long");
    batch += frame.packets();
  } while (frame.packets_continue());
  return batch;
}

}  // namespace holdfast
