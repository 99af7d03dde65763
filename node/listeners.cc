#include "node/listeners.h"

#include <fmt/core.h>

#include <future>

#include "node/config/settings.h"
#include "node/group_options.h"
#include "node/log.h"
#include "node/net/connection.h"
#include "node/node.h"
#include "node/shard/machine.h"
#include "node/shard/shard_worker.h"
#include "node/shared/sharing.h"
#include "node/tls/handshaker.h"

namespace holdfast {
namespace {

Status CannotMove(std::string_view cause) {
  return Error(
      fmt::format("ERR CONFIG SET failed (possibly related to argument 'port') - {}", cause));
}

}  // namespace

Listeners::Listeners(Node& node) : node_(node) {}
Listeners::~Listeners() = default;

Status Listeners::Open(const Settings& settings) {
  if (settings.tls_port != 0) handshaker_ = std::make_unique<Handshaker>(node_);
  TRY(ListenOnPort(settings, settings.port, false, Use::kClients, on_port_));
  TRY(ListenOnPort(settings, settings.tls_port, true, Use::kClients, others_));
  TRY(ListenOnPort(settings, settings.primary_port, MainPortUsesTls(settings), Use::kPrimaryOnly,
                   others_));
  if (!settings.unixsocket.empty()) {
    const ListenOptions options{.address = PathInDir(settings, settings.unixsocket),
                                .backlog = settings.tcp_backlog,
                                .permissions = settings.unixsocketperm};
    TRY(Listen(options, Use::kClients, others_));
  }
  if (on_port_.empty() && others_.empty()) {
    return Error("nothing to listen on: see port, bind and unixsocket");
  }
  if (settings.sentinel_port >= 0 || !settings.peers.empty()) {
    return ListenForSentinelClients(settings);
  }
  // A single node takes no Sentinel port until it has grown into a group.
  node_.machine().WhenGrouped([this] {
    loop_.Post([this] {
      const Status status = ListenForSentinelClients(*node_.settings());
      if (!status.ok()) LogWarning(status.message());
    });
  });
  return Ok();
}

void Listeners::Start() {
  thread_ = std::jthread([this] {
    pthread_setname_np(pthread_self(), "listeners");
    loop_.Run();
  });
}

void Listeners::Stop() {
  loop_.Stop();
  thread_.join();
}

Status Listeners::CheckMove(Changes names_and_values) {
  const std::lock_guard lock(move_mutex_);
  TRY(const Settings changed, WithChanges(*node_.settings(), names_and_values));
  if (changed.port == node_.settings()->port) return Ok();
  Opened opened;
  Status status = OpenNewPort(changed, opened);
  RunOnLoop([&] { opened.clear(); });
  return status;
}

Status Listeners::ChangeSettings(Changes names_and_values) {
  const std::lock_guard lock(move_mutex_);
  TRY(const Settings changed, WithChanges(*node_.settings(), names_and_values));
  const uint16_t former = node_.settings()->port;
  if (changed.port == former) return node_.ChangeSettings(names_and_values);
  Opened opened;
  Status status = OpenNewPort(changed, opened);
  if (status.ok()) status = node_.ChangeSettings(names_and_values);
  RunOnLoop([&] {
    if (status.ok()) on_port_.swap(opened);
    opened.clear();
  });
  if (status.ok()) LogNotice(fmt::format("The port is now {}, not {}", changed.port, former));
  return status;
}

void Listeners::RunOnLoop(const std::function<void()>& function) {
  const auto task = std::make_shared<std::packaged_task<void()>>(function);
  const std::future<void> done = task->get_future();
  loop_.Post([task] { (*task)(); });
  done.wait();
}

Status Listeners::OpenNewPort(const Settings& changed, Opened& opened) {
  const Settings former = *node_.settings();
  if (former.cluster_enabled || (!MainPortUsesTls(former) && node_.sharing().IsMember())) {
    return CannotMove(
        "other nodes know this one by its port. Change it in the node's files, and restart");
  }
  if (PeersUseTls(changed) != PeersUseTls(former)) {
    return CannotMove(
        "'port 0' beside a 'tls-port' decides whether nodes speak TLS with each other, which is "
        "settled at the start. Start with 'tls-replication yes'");
  }
  Status status;
  RunOnLoop([&] { status = ListenOnPort(changed, changed.port, false, Use::kMoved, opened); });
  if (status.ok()) return Ok();
  LogWarning(status.message());
  return CannotMove("Unable to listen on this port. Check server logs.");
}

Status Listeners::ListenForSentinelClients(const Settings& settings) {
  TRY(const uint16_t port, SentinelPort(settings));
  return ListenOnPort(settings, port, MainPortUsesTls(settings), Use::kSentinel, others_);
}

Status Listeners::ListenOnPort(const Settings& settings, uint16_t port, bool tls, Use use,
                               Opened& opened) {
  if (port == 0) return Ok();
  for (const std::string& entry : settings.bind) {
    const ListenOptions options{.address = BindAddress(entry),
                                .port = port,
                                .optional = entry.starts_with('-'),
                                .backlog = settings.tcp_backlog,
                                .tls = tls};
    TRY(Listen(options, use, opened));
  }
  return Ok();
}

Status Listeners::Listen(const ListenOptions& options, Use use, Opened& opened) {
  const bool sentinel = use == Use::kSentinel;
  const auto hand_out = [this, use, sentinel](Endpoints endpoints) {
    endpoints.primary_only = use == Use::kPrimaryOnly;
    ShardWorker& worker = node_.worker(next_worker_);
    next_worker_ = (next_worker_ + 1) % node_.shard_count();
    const auto open = [&worker, endpoints, sentinel](const std::shared_ptr<TlsSession>& tls) {
      worker.loop().Post([=, &worker] { Connection::Open(worker, endpoints, sentinel, tls); });
    };
    endpoints.tls ? handshaker_->Greet(endpoints, open) : open(nullptr);
  };
  TRY(std::unique_ptr<Listener> listener, Listener::Open(loop_, options, hand_out));
  if (listener == nullptr) return Ok();
  opened.push_back(std::move(listener));
  // A move logs its own line, once it has succeeded.
  if (use == Use::kMoved) return Ok();
  LogNotice(fmt::format(
      "Listening{}{} on {}", sentinel ? " for Sentinel clients" : "",
      options.tls ? " with TLS" : "",
      options.port == 0 ? options.address : FormatHostPort({options.address, options.port})));
  return Ok();
}

}  // namespace holdfast
