#include "replication/messages/packet.h"

#include "base/address.h"
#include "replication/transport/wire.h"

namespace holdfast {
namespace {

using consensus::Duration;
using consensus::Time;

uint64_t AgeOf(Time at, Time now) { return std::max(now - at, Duration()).count(); }

Time TimeOf(uint64_t age_ns, Time now) {
  return now - Duration(std::min<uint64_t>(age_ns, INT64_MAX / 4));
}

}  // namespace

Packet GapUntil(Time at, MessageReach reach, std::string_view cause) {
  return {.kind = Packet::Kind::kGap,
          .reach = reach,
          .stream = RandomId(),
          .at = at,
          .data = std::make_shared<const std::string>(cause)};
}

std::string EncodeBatch(const PacketBatch& batch, Time now) {
  peer::PacketBatch wire;
  for (const Packet& packet : batch.packets) {
    peer::Packet& out = *wire.add_packets();
    out.set_kind(static_cast<peer::Packet::Kind>(packet.kind));
    out.set_cluster_wide(packet.reach == MessageReach::kCluster);
    out.set_stream(packet.stream);
    out.set_number(packet.number);
    out.set_age_ns(AgeOf(packet.at, now));
    out.set_previous_age_ns(AgeOf(packet.previous_at, now));
    out.set_group_id(packet.group_id);
    *out.mutable_follows() = ToWire(packet.follows);
    if (packet.data) out.set_data(*packet.data);
  }
  wire.set_node_id(batch.sender.node_id);
  wire.set_boot_id(batch.sender.boot_id);
  wire.set_term(batch.sender.term);
  wire.set_led_term(batch.sender.led_term);
  wire.set_may_publish(batch.sender.may_publish);
  wire.set_busy(batch.sender.busy);
  wire.set_last(batch.sender.last);
  return wire.SerializeAsString();
}

Result<PacketBatch> DecodeBatch(std::string_view bytes, Time now) {
  peer::PacketBatch wire;
  if (bytes.size() > INT32_MAX ||
      !wire.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return Error("a batch of messages is malformed");
  }
  PacketBatch batch{.sender = {.node_id = wire.node_id(),
                               .boot_id = wire.boot_id(),
                               .term = wire.term(),
                               .led_term = wire.led_term(),
                               .may_publish = wire.may_publish(),
                               .busy = wire.busy(),
                               .last = wire.last()}};
  for (peer::Packet& in : *wire.mutable_packets()) {
    if (!peer::Packet::Kind_IsValid(in.kind())) return Error("a packet is of an unknown kind");
    batch.packets.push_back(
        {.kind = static_cast<Packet::Kind>(in.kind()),
         .reach = in.cluster_wide() ? MessageReach::kCluster : MessageReach::kGroup,
         .stream = in.stream(),
         .number = in.number(),
         .at = TimeOf(in.age_ns(), now),
         .previous_at = TimeOf(in.previous_age_ns(), now),
         .group_id = in.group_id(),
         .follows = FromWire(in.follows()),
         .data = std::make_shared<const std::string>(std::move(*in.mutable_data()))});
  }
  return batch;
}

}  // namespace holdfast
