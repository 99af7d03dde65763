#include "node/server/server.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <thread>

#include "node/features/acl/acl.h"
#include "node/admin/admin.h"
#include "node/features/cluster/cluster.h"
#include "node/features/replication/group_options.h"
#include "node/logging/log.h"
#include "node/command/min_replicas.h"
#include "node/net/connection.h"
#include "node/config/file_limit.h"
#include "node/engine/engine.h"
#include "node/engine/machine.h"
#include "node/engine/shard_worker.h"
#include "node/features/sharing/sharing.h"
#include "node/features/persistence/shutdown.h"
#include "node/config/certificates.h"
#include "node/net/handshaker.h"
#include "node/features/transfer/redis_files.h"

namespace holdfast {
namespace {

struct Listeners {
  std::vector<std::unique_ptr<Listener>> open;
  std::unique_ptr<Handshaker> handshaker;  // Null without a TLS port.
};

// The process ends with the node, and freeing a big keyspace would only delay that.
struct FreeIfCheckingLeaks {
  void operator()([[maybe_unused]] Node* node) const {
#ifdef __SANITIZE_ADDRESS__
    delete node;
#endif
  }
};

Status Listen(Node& node, const ListenOptions& options, bool sentinel, Listeners& listeners) {
  const bool primary_only = options.port != 0 && options.port == node.settings()->primary_port;
  const auto hand_out = [&node, &listeners, sentinel, primary_only,
                         next = 0](Endpoints endpoints) mutable {
    endpoints.primary_only = primary_only;
    ShardWorker& worker = node.worker(next);
    next = (next + 1) % node.shard_count();
    const auto open = [&worker, endpoints, sentinel](const std::shared_ptr<TlsSession>& tls) {
      worker.loop().Post([=, &worker] { Connection::Open(worker, endpoints, sentinel, tls); });
    };
    endpoints.tls ? listeners.handshaker->Greet(endpoints, open) : open(nullptr);
  };
  TRY(std::unique_ptr<Listener> listener, Listener::Open(node.worker(0).loop(), options, hand_out));
  if (listener == nullptr) return Ok();
  listeners.open.push_back(std::move(listener));
  LogNotice(fmt::format(
      "Listening{}{} on {}", sentinel ? " for Sentinel clients" : "",
      options.tls ? " with TLS" : "",
      options.port == 0 ? options.address : FormatHostPort({options.address, options.port})));
  return Ok();
}

Status ListenOnPort(Node& node, const Settings& settings, uint16_t port, bool sentinel,
                    Listeners& listeners) {
  if (port == 0) return Ok();
  for (const std::string& entry : settings.bind) {
    const ListenOptions options{.address = BindAddress(entry),
                                .port = port,
                                .optional = entry.starts_with('-'),
                                .backlog = settings.tcp_backlog,
                                .tls = sentinel || port == settings.primary_port
                                           ? MainPortUsesTls(settings)
                                           : port == settings.tls_port};
    TRY(Listen(node, options, sentinel, listeners));
  }
  return Ok();
}

// A single node takes no Sentinel port until it has grown into a group.
Status ListenForSentinelClients(Node& node, const Settings& settings, Listeners& listeners) {
  TRY(const uint16_t port, SentinelPort(settings));
  const auto listen = [&, port] { return ListenOnPort(node, settings, port, true, listeners); };
  if (settings.sentinel_port >= 0 || !settings.peers.empty()) return listen();
  node.machine().WhenGrouped([&node, listen] {
    node.worker(0).loop().Post([listen] {
      if (const Status status = listen(); !status.ok()) LogWarning(status.message());
    });
  });
  return Ok();
}

Status ListenEverywhere(Node& node, const Settings& settings, Listeners& listeners) {
  if (settings.tls_port != 0) listeners.handshaker = std::make_unique<Handshaker>(node);
  TRY(ListenOnPort(node, settings, settings.port, false, listeners));
  TRY(ListenOnPort(node, settings, settings.tls_port, false, listeners));
  TRY(ListenOnPort(node, settings, settings.primary_port, false, listeners));
  if (!settings.unixsocket.empty()) {
    const ListenOptions options{.address = PathInDir(settings, settings.unixsocket),
                                .backlog = settings.tcp_backlog,
                                .permissions = settings.unixsocketperm};
    TRY(Listen(node, options, false, listeners));
  }
  if (listeners.open.empty()) return Error("nothing to listen on: see port, bind and unixsocket");
  return ListenForSentinelClients(node, settings, listeners);
}

Status Serve(Node& node, Admin& admin) {
  std::vector<std::jthread> threads;
  for (const int index : node.all_shards()) {
    threads.emplace_back([&node, index] {
      pthread_setname_np(pthread_self(), fmt::format("shard {}", index).c_str());
      node.worker(index).Run();
    });
  }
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
  Listeners listeners;
  TRY(ListenEverywhere(node, settings, listeners));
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
