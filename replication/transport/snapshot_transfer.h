// A stored snapshot on its way over a link. Any thread may call these, and they block.
#pragma once

#include <functional>

#include "replication/transport/network.h"
#include "storage/durable/store.h"

namespace holdfast {

// Gives up once `wanted` is false.
Status SendSnapshot(Link& link, PieceReader& reader, const std::function<bool()>& wanted);

// Stores the pieces that follow `head`, and gives the result to `adopt`. What that leaves is
// deleted.
Status ReceiveSnapshot(Link& link, const peer::Frame& head, Store& store,
                       const std::function<Status(const SnapshotInfo&)>& adopt);

}  // namespace holdfast
