// Values as they travel between nodes. Any thread may call these.
#pragma once

#include <vector>

#include "proto/peer.pb.h"
#include "replication/consensus/messages.h"
#include "replication/transport/handshake.h"
#include "storage/durable/store.h"

namespace holdfast {

using WireEntries = google::protobuf::RepeatedPtrField<stored::Entry>;

peer::Card ToWire(const Card& card);
Card FromWire(const peer::Card& card);

peer::Position ToWire(consensus::Position position);
consensus::Position FromWire(const peer::Position& position);

void AddEntries(const std::vector<StoredEntry>& entries, WireEntries& wire);
// Takes the payloads out of `wire`.
Result<std::vector<consensus::Entry>> TakeEntries(WireEntries& wire);

// An Append goes without its entries, which the caller adds.
peer::Message ToWire(const consensus::Message& message);
Result<consensus::Message::Body> TakeBody(peer::Message& wire);

}  // namespace holdfast
