#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/result.h"
#include "node/engine/engine_observer.h"
#include "node/net/asio_loop.h"
#include "node/net/socket.h"

namespace holdfast {

class Certificates;
class ConnectionPool;
class Engine;
class Handshaker;
class ThreadRuntime;
class TlsSession;
struct Settings;

// The ports and the Unix socket at which clients connect. It accepts on a thread of its own, and
// hands the connections to the workers in turn. It follows a change of the setting `port`.
class Listeners final : private EngineObserver {
 public:
  // `pools` are by worker. `is_member` says whether other nodes know this one by its port.
  Listeners(Engine& engine, ThreadRuntime& runtime, std::deque<ConnectionPool>& pools,
            const Certificates& certificates, std::function<bool()> is_member);
  Listeners(const Listeners&) = delete;
  Listeners& operator=(const Listeners&) = delete;
  ~Listeners() override;

  // On the main thread, in this order. Connections wait in the kernel until Start.
  Status Open(const Settings& settings);
  void Start();
  // Once no worker runs.
  void Stop();

 private:
  using Opened = std::vector<std::unique_ptr<Listener>>;
  enum class Use : uint8_t { kClients, kMoved, kPrimaryOnly, kSentinel };

  Status Listen(const ListenOptions& options, Use use, Opened& opened);
  Status ListenOnPort(const Settings& settings, uint16_t port, bool tls, Use use, Opened& opened);
  Status ListenForSentinelClients(const Settings& settings);
  // An error is for the client.
  Status OpenNewPort(const Settings& former, const Settings& changed);
  void FollowPortSetting();
  void HandOver(int worker, const Endpoints& endpoints, bool sentinel,
                std::shared_ptr<TlsSession> tls);
  void StatusChanged(const GroupStatus& status) override;
  // Blocks until the thread has run it.
  void RunOnLoop(const std::function<void()>& function);

  Engine& engine_;
  ThreadRuntime& runtime_;
  std::deque<ConnectionPool>& pools_;
  const Certificates& certificates_;
  const std::function<bool()> is_member_;
  AsioLoop loop_;
  std::unique_ptr<Handshaker> handshaker_;  // Null without a TLS port.
  Opened on_port_;                          // Those of the setting `port`.
  Opened others_;
  Opened moving_;                     // On a new port, while the settings change.
  bool sentinel_port_waits_ = false;  // For this node to have a group.
  std::once_flag grouped_;
  int next_worker_ = 0;
  std::jthread thread_;
};

}  // namespace holdfast
