#include "node/server.h"
#include "node/client/client_registry.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <thread>

#include "node/acl/acl.h"
#include "node/admin/admin.h"
#include "node/cluster/cluster.h"
#include "node/listeners.h"
#include "node/log.h"
#include "node/min_replicas.h"
#include "node/net/file_limit.h"
#include "node/node.h"
#include "node/shard/machine.h"
#include "node/shard/shard_worker.h"
#include "node/shared/sharing.h"
#include "node/shutdown.h"
#include "node/tls/certificates.h"
#include "node/transfer/redis_files.h"
#include "replication/group.h"

namespace holdfast {
namespace {

// The process ends with the node, and freeing a big keyspace would only delay that.
struct FreeIfCheckingLeaks {
  void operator()([[maybe_unused]] Node* node) const {
#ifdef __SANITIZE_ADDRESS__
    delete node;
#endif
  }
};

Status Serve(Node& node, Admin& admin) {
  std::vector<std::jthread> threads;
  for (const int index : node.all_shards()) {
    threads.emplace_back([&node, index] {
      pthread_setname_np(pthread_self(), fmt::format("shard {}", index).c_str());
      node.worker(index).Run();
    });
  }
  node.clients().listeners().Start();
  node.certificates().Watch();
  node.group().Start();
  node.sharing().Start();
  admin.Start(threads);
  if (node.cluster() != nullptr) node.cluster()->Start();
  Status outcome = node.shutdown().Await();
  admin.Stop();
  CloseClients(node, [](const Client&) { return true; });
  for (const int index : node.all_shards()) node.worker(index).loop().Stop();
  threads.clear();
  node.clients().listeners().Stop();
  node.CloseGroup();
  node.certificates().StopWatching();
  return outcome;
}

}  // namespace

Status RunServer(Settings settings) {
  TRY(RefuseRedisDirectory(settings));
  TRY(RaiseFileLimit(settings));
  const std::unique_ptr<Node, FreeIfCheckingLeaks> owner(new Node(settings));
  Node& node = *owner;
  TRY(node.acl().Load(settings));
  TRY(node.certificates().Load(settings));
  Listeners listeners(node);
  node.clients().set_listeners(listeners);
  TRY(listeners.Open(settings));
  Admin admin(node);
  TRY(admin.Listen());
  TRY(node.OpenGroup());
  Status fit = CheckMinReplicasAtStart(settings, node.group().status());
  if (fit.ok()) fit = node.sharing().state().Open();
  if (!fit.ok()) {
    // The peer port's threads must not outlive main.
    node.CloseGroup();
    return fit;
  }

  const std::string pidfile = settings.pidfile.empty() ? "" : PathInDir(settings, settings.pidfile);
  if (!pidfile.empty() && !(std::ofstream(pidfile) << getpid() << std::endl)) {
    LogWarning(fmt::format("Cannot write the pidfile {}", pidfile));
  }
  Status outcome = Serve(node, admin);
  if (!pidfile.empty()) std::remove(pidfile.c_str());
  return outcome;
}

}  // namespace holdfast
