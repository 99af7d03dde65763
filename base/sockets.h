// Plain sockets, for threads that have no event loop. Any thread may call these, and those that are
// given a host may block.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/address.h"
#include "base/result.h"

namespace holdfast {

// Closes its descriptor, if that is not negative.
class OwnedDescriptor {
 public:
  explicit OwnedDescriptor(int fd) : fd_(fd) {}
  OwnedDescriptor(OwnedDescriptor&& other) noexcept : fd_(other.Release()) {}
  OwnedDescriptor& operator=(OwnedDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~OwnedDescriptor();

  int fd() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

bool IsLoopback(const std::string& ip);
bool IsWildcard(const std::string& ip);

// Asks the system's resolver each time. IPv4 addresses come first.
Result<std::vector<std::string>> Resolve(const std::string& host);
// The local IP address that packets to `remote` would leave from. Sends nothing.
Result<std::string> LocalIpToward(const Address& remote);

struct Listening {
  std::vector<OwnedDescriptor> sockets;
  uint16_t port = 0;
};
// On those of `ips` that this machine has. Port 0 takes any that is free. Errors say `for_whom`.
Result<Listening> ListenOn(const std::vector<std::string>& ips, uint16_t port,
                           std::string_view for_whom);

struct Incoming {
  OwnedDescriptor socket;
  Address remote;
};
// Nothing if no connection waits.
Result<std::optional<Incoming>> AcceptFrom(int listening);

struct Outgoing {
  OwnedDescriptor socket;
  std::string ip;
};
// To the first of the host's addresses that accepts. The socket blocks, for `timeout` at most, and
// sends what it is given without delay.
Result<Outgoing> ConnectTo(const Address& remote, std::chrono::seconds timeout);
// Does not wait: the socket does not block, and becomes writable once the attempt has ended.
Result<OwnedDescriptor> StartConnecting(const Address& ip);
// As ConnectTo, to a Unix socket, which has no `ip`.
Result<Outgoing> ConnectToPath(const std::string& path, std::chrono::seconds timeout);
// Changes how long each call on a blocking socket may wait. Zero is for ever.
void LimitWaits(const OwnedDescriptor& socket, std::chrono::seconds timeout);

}  // namespace holdfast
