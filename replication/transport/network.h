#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/tls/source.h"
#include "replication/group_status.h"

namespace holdfast {

namespace peer {
class Frame;
}

inline constexpr int kMaxFrameBytes = 16 << 20;
// In a cluster, every node that publishes has a link to every group.
inline constexpr int kMaxServedLinks = 1024;

// A stream of frames to another node. One thread uses it, and any may cancel it. A call that takes
// longer than its timeout breaks it.
class Link {
 public:
  using Duration = std::chrono::nanoseconds;

  virtual ~Link() = default;
  virtual Status Send(const peer::Frame& frame, Duration timeout) = 0;
  // Whether TrySend can succeed.
  virtual bool direct() const { return false; }
  // Never blocks, and may come from another thread while no Send runs. After false the frame may
  // still arrive, ahead of that of the next Send.
  virtual bool TrySend(const peer::Frame& /*frame*/) { return false; }
  // A frame that holds a refusal is an error.
  virtual Status Receive(peer::Frame& frame, Duration timeout) = 0;
  virtual void Cancel() = 0;
  // On the listening end: the dialer knows the secret. Otherwise its connection soon ends.
  virtual void Trust() {}
  // As this end knows it. Empty without TLS.
  virtual std::string dialer_certificate() const { return {}; }
};

// Makes links. It starts no thread and opens no socket before the first Listen or Dial. Any thread
// may call it.
class Network {
 public:
  // Has a thread to itself for as long as it uses the link.
  using Serve = std::function<void(Link&)>;
  // Is given each link that a dial waits on, so that another thread can cancel it, and null when
  // that wait is over.
  using DialWatch = std::function<void(Link*)>;
  // kDirect means gRPC too under TLS, and toward a node that has no direct links.
  enum class Carrier : uint8_t { kGrpc, kDirect };

  // With `tls`, a link exists only between ends that trust each other's certificates.
  static std::unique_ptr<Network> Make(Serve serve, TlsSource tls = nullptr);
  virtual ~Network() = default;

  // Port 0 takes any that is free. Returns the port.
  virtual Result<uint16_t> Listen(const std::vector<std::string>& ips, uint16_t port) = 0;
  // Each link has a connection of its own, to what the name resolves to now. `first` receives the
  // listener's first frame. The timeout is for the connection, and again for that frame.
  virtual Result<std::unique_ptr<Link>> Dial(const Address& endpoint, peer::Frame& first,
                                             Link::Duration timeout,
                                             Carrier carrier = Carrier::kGrpc,
                                             const DialWatch& watch = nullptr) = 0;
  // Breaks every link, now and later, and waits until no Serve is running.
  virtual void Shutdown() = 0;
};

}  // namespace holdfast
