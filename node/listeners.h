#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#include "base/result.h"
#include "node/net/event_loop.h"
#include "node/net/socket.h"

namespace holdfast {

class Handshaker;
class Node;
struct Settings;

// The ports and the Unix socket at which clients connect. It accepts on a thread of its own, and
// hands the connections to the workers in turn.
class Listeners {
 public:
  explicit Listeners(Node& node);
  Listeners(const Listeners&) = delete;
  Listeners& operator=(const Listeners&) = delete;
  ~Listeners();

  // On the main thread, in this order. Connections wait in the kernel until Start.
  Status Open(const Settings& settings);
  void Start();
  // Once no worker runs.
  void Stop();

  // For CONFIG SET, on a worker. As Node::ChangeSettings, and moves to a new `port`. The old one
  // closes only if all succeeds. An error is for the client.
  using Changes = std::span<const std::string_view>;
  Status ChangeSettings(Changes names_and_values);
  // Whether that could open the port.
  Status CheckMove(Changes names_and_values);

 private:
  using Opened = std::vector<std::unique_ptr<Listener>>;
  enum class Use : uint8_t { kClients, kMoved, kPrimaryOnly, kSentinel };

  Status Listen(const ListenOptions& options, Use use, Opened& opened);
  Status ListenOnPort(const Settings& settings, uint16_t port, bool tls, Use use, Opened& opened);
  Status ListenForSentinelClients(const Settings& settings);
  Status OpenNewPort(const Settings& changed, Opened& opened);
  // Blocks until the thread has run it.
  void RunOnLoop(const std::function<void()>& function);

  Node& node_;
  EventLoop loop_;
  std::unique_ptr<Handshaker> handshaker_;  // Null without a TLS port.
  Opened on_port_;                          // Those of the setting `port`.
  Opened others_;
  std::mutex move_mutex_;
  int next_worker_ = 0;
  std::jthread thread_;
};

}  // namespace holdfast
