#include "node/net/reply_burst.h"

#include <utility>

#include "node/net/connection.h"
#include "node/engine/shard_worker.h"

namespace holdfast {

void ReplyBurst::Add(std::shared_ptr<Connection> connection) {
  waiting_.push_back(std::move(connection));
  if (waiting_.size() == 1) loop_.Post([this] { Send(); });
}

void ReplyBurst::Send() {
  // Taken out first, since a long command runs the loop from within.
  std::vector<std::shared_ptr<Connection>> connections = std::exchange(waiting_, {});
  for (const auto& connection : connections) {
    connection->worker.RunWaitingParts();
    connection->Flush();
  }
  for (const auto& connection : connections) connection->Proceed();
  connections.clear();
  if (waiting_.empty()) waiting_.swap(connections);
}

}  // namespace holdfast
