#include "node/server/server.h"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <thread>

#include "node/admin/admin.h"
#include "node/command/min_replicas.h"
#include "node/engine/session.h"
#include "node/features/transfer/redis_files.h"
#include "node/logging/log.h"
#include "node/net/listeners.h"
#include "node/server/file_limit.h"
#include "node/server/node.h"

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

Status Serve(Node& node, Listeners& listeners, Admin& admin) {
  std::vector<std::jthread> threads;
  for (const int index : node.engine.all_shards()) {
    threads.emplace_back([&node, index] {
      pthread_setname_np(pthread_self(), fmt::format("shard {}", index).c_str());
      node.RunWorker(index);
    });
  }
  listeners.Start();
  node.certificates.Watch();
  node.group->Start();
  node.sharing.Start();
  node.usage_hints.Start();
  admin.Start(threads);
  node.cluster.Start();

  node.persistence.shutdown().Await();

  node.usage_hints.WindDown();
  node.engine.commits().Stop();
  node.sharing.AskToStop();
  node.cluster.Stop();
  node.group->Stop();
  node.sharing.Stop();
  admin.Stop();
  node.engine.VisitSessions(&Session::Close);
  node.usage_hints.Stop();
  node.StopWorkers();
  threads.clear();
  listeners.Stop();
  node.CloseGroup();
  node.certificates.StopWatching();
  return node.persistence.shutdown().failure();
}

}  // namespace

Status RunServer(Settings settings) {
  TRY(RefuseRedisDirectory(settings));
  TRY(RaiseFileLimit(settings));
  const std::unique_ptr<Node, FreeIfCheckingLeaks> owner(new Node(settings));
  Node& node = *owner;
  TRY(node.acl.Load(settings));
  TRY(node.certificates.Load(settings));
  Listeners listeners(node.engine, node.runtime, node.connections, node.certificates,
                      [&node] { return node.sharing.IsMember(); });
  TRY(listeners.Open(settings));
  Admin admin(node.diagnostics, node.acl, node.certificates);
  TRY(admin.Listen());
  TRY(node.OpenGroup());
  Status fit = CheckMinReplicasAtStart(settings, node.group->status());
  if (fit.ok()) fit = node.sharing.Open();
  if (!fit.ok()) {
    // The peer port's threads must not outlive main.
    node.CloseGroup();
    return fit;
  }

  const std::string pidfile = settings.pidfile.empty() ? "" : PathInDir(settings, settings.pidfile);
  if (!pidfile.empty() && !(std::ofstream(pidfile) << getpid() << std::endl)) {
    LogWarning(fmt::format("Cannot write the pidfile {}", pidfile));
  }
  Status outcome = Serve(node, listeners, admin);
  if (!pidfile.empty()) std::remove(pidfile.c_str());
  return outcome;
}

}  // namespace holdfast
