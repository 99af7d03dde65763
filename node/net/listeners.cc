#include "node/net/listeners.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "node/config/group_options.h"
#include "node/config/live_settings.h"
#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"
#include "node/logging/log.h"
#include "node/net/connection_pool.h"
#include "node/net/handshaker.h"
#include "node/net/thread_runtime.h"
#include "node/net/tls_socket.h"

namespace holdfast {
namespace {

Status CannotMove(std::string_view cause) {
  return Error(
      fmt::format("ERR CONFIG SET failed (possibly related to argument 'port') - {}", cause));
}

}  // namespace

Listeners::Listeners(Engine& engine, ThreadRuntime& runtime, std::deque<ConnectionPool>& pools,
                     const Certificates& certificates, std::function<bool()> is_member)
    : engine_(engine),
      runtime_(runtime),
      pools_(pools),
      certificates_(certificates),
      is_member_(std::move(is_member)) {
  engine.Observe(*this);
  FollowPortSetting();
}

Listeners::~Listeners() = default;

Status Listeners::Open(const Settings& settings) {
  if (settings.tls_port != 0)
    handshaker_ = std::make_unique<Handshaker>(engine_.settings(), certificates_);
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
  sentinel_port_waits_ = true;
  return Ok();
}

void Listeners::StatusChanged(const GroupStatus& status) {
  const auto other_member = [](const MemberStatus& member) {
    return !member.self && !member.read_replica;
  };
  if (!sentinel_port_waits_ || status.source ||
      std::ranges::none_of(status.members, other_member)) {
    return;
  }
  const auto listen = [this] {
    const Status opened = ListenForSentinelClients(*engine_.settings().Get());
    if (!opened.ok()) LogWarning(opened.message());
  };
  std::call_once(grouped_, [&] { loop_.Post(listen); });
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

// The old port closes only once all of the change has succeeded.
void Listeners::FollowPortSetting() {
  LiveSettings& settings = engine_.settings();
  settings.CheckChange([this](const Settings& former, const Settings& changed, auto) -> Status {
    TRY(OpenNewPort(former, changed));
    if (!moving_.empty()) RunOnLoop([this] { moving_.clear(); });
    return Ok();
  });
  settings.BeforeChange([this](const Settings& former, const Settings& changed, auto) {
    return OpenNewPort(former, changed);
  });
  settings.AfterChange([this](const Settings& former, const Settings& changed) {
    if (changed.port == former.port) return;
    RunOnLoop([this] { on_port_ = std::exchange(moving_, {}); });
    LogNotice(fmt::format("The port is now {}, not {}", changed.port, former.port));
  });
}

void Listeners::RunOnLoop(const std::function<void()>& function) {
  const auto task = std::make_shared<std::packaged_task<void()>>(function);
  const std::future<void> done = task->get_future();
  loop_.Post([task] { (*task)(); });
  done.wait();
}

Status Listeners::OpenNewPort(const Settings& former, const Settings& changed) {
  if (changed.port == former.port) return Ok();
  if (former.cluster_enabled || (!MainPortUsesTls(former) && is_member_())) {
    return CannotMove(
        "other nodes know this one by its port. Change it in the node's files, and restart");
  }
  if (PeersUseTls(changed) != PeersUseTls(former)) {
    return CannotMove(
        "'port 0' beside a 'tls-port' decides whether nodes speak TLS with each other, which is "
        "settled at the start. Start with 'tls-replication yes'");
  }
  Status status;
  RunOnLoop([&] {
    status = ListenOnPort(changed, changed.port, false, Use::kMoved, moving_);
    if (!status.ok()) moving_.clear();
  });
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
    // On a single core, several threads would only interrupt each other.
    const int serving = engine_.settings().Get()->resources.cores == 1 ? 1 : engine_.shard_count();
    const int worker = std::exchange(next_worker_, (next_worker_ + 1) % serving);
    const auto open = [=, this](const std::shared_ptr<TlsSession>& tls) {
      runtime_.loop(worker).Post([=, this] { HandOver(worker, endpoints, sentinel, tls); });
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

// On that worker's thread.
void Listeners::HandOver(int worker, const Endpoints& endpoints, bool sentinel,
                         std::shared_ptr<TlsSession> tls) {
  AsioLoop& loop = runtime_.loop(worker);
  const int keepalive = engine_.worker(worker).settings()->tcp_keepalive_seconds;
  std::unique_ptr<Socket> socket = tls == nullptr
                                       ? AdoptSocket(loop, endpoints, keepalive)
                                       : AdoptTlsSocket(loop, endpoints, keepalive, std::move(tls));
  if (socket != nullptr) pools_[worker].Open(std::move(socket), endpoints, sentinel);
}

}  // namespace holdfast
