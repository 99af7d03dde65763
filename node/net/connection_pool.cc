#include "node/net/connection_pool.h"

#include <utility>

#include "node/command/dispatcher.h"
#include "node/config/settings.h"
#include "node/engine/shard_worker.h"
#include "node/net/connection.h"

namespace holdfast {

void ConnectionPool::Open(std::unique_ptr<Socket> socket, const Endpoints& endpoints,
                          bool on_sentinel_port) {
  const auto connection =
      std::make_shared<Connection>(*this, endpoints, on_sentinel_port, std::move(socket));
  PermissionFilter* permissions = dispatcher_.permission_filter();
  Status welcome = permissions != nullptr ? permissions->Connect(*connection) : Ok();
  if (welcome.ok() && !dispatcher_.clients().Add(connection, worker_.settings()->maxclients)) {
    welcome = Error("ERR max number of clients reached");
  }
  connection->stats.Add(welcome.ok() ? Counter::kConnections : Counter::kRejectedConnections);
  if (!welcome.ok()) return connection->TurnAway(welcome);
  worker_.Adopt(connection);
  connection->Proceed();
}

void ConnectionPool::SendSoon(std::shared_ptr<Connection> connection) {
  burst_.push_back(std::move(connection));
  if (burst_.size() == 1) worker_.loop().Post([this] { SendBurst(); });
}

void ConnectionPool::SendBurst() {
  // Taken out first, since a long command runs the loop from within.
  std::vector<std::shared_ptr<Connection>> connections = std::exchange(burst_, {});
  for (const auto& connection : connections) {
    worker_.RunWaitingParts();
    connection->Flush();
  }
  for (const auto& connection : connections) connection->Proceed();
  connections.clear();
  if (burst_.empty()) burst_.swap(connections);
}

}  // namespace holdfast
