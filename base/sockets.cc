#include "base/sockets.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <system_error>

namespace holdfast {
namespace {

using AddressList = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Status SystemError() { return Error(std::generic_category().message(errno)); }

Result<AddressList> LookUp(const Address& address, int type) {
  const addrinfo hints{.ai_socktype = type};
  addrinfo* found = nullptr;
  const int code =
      ::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (code != 0)
    return Error(fmt::format("cannot resolve {}: {}", address.host, gai_strerror(code)));
  return AddressList(found, ::freeaddrinfo);
}

std::string IpText(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> text{};
  ::getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

// Without the scope of a link-local address.
Address AddressOf(const sockaddr_storage& stored) {
  const std::string ip = IpText(reinterpret_cast<const sockaddr*>(&stored), sizeof stored);
  // Both families have the port in the same place.
  return {ip.substr(0, ip.find('%')), ntohs(reinterpret_cast<const sockaddr_in&>(stored).sin_port)};
}

void TurnOn(const OwnedDescriptor& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.fd(), level, option, &on, sizeof on);
}

Result<OwnedDescriptor> Connect(const addrinfo& address, std::chrono::seconds timeout) {
  OwnedDescriptor socket(::socket(address.ai_family, address.ai_socktype | SOCK_CLOEXEC, 0));
  if (socket.fd() < 0) return SystemError();
  LimitWaits(socket, timeout);
  if (::connect(socket.fd(), address.ai_addr, address.ai_addrlen) == 0) return socket;
  return errno == EINPROGRESS ? Error("it does not answer") : SystemError();
}

bool BindAndListen(const OwnedDescriptor& socket, const addrinfo& address) {
  TurnOn(socket, SOL_SOCKET, SO_REUSEADDR);
  if (address.ai_family == AF_INET6) TurnOn(socket, IPPROTO_IPV6, IPV6_V6ONLY);
  return ::bind(socket.fd(), address.ai_addr, address.ai_addrlen) == 0 &&
         ::listen(socket.fd(), SOMAXCONN) == 0;
}

}  // namespace

OwnedDescriptor::~OwnedDescriptor() {
  if (fd_ >= 0) ::close(fd_);
}

bool IsLoopback(const std::string& ip) {
  return ip.starts_with("127.") || ip == "::1" || ip == "localhost";
}

bool IsWildcard(const std::string& ip) { return ip == "0.0.0.0" || ip == "::"; }

Result<std::vector<std::string>> Resolve(const std::string& host) {
  TRY(const AddressList found, LookUp({host, 0}, SOCK_STREAM));
  std::vector<std::string> ips;
  for (const addrinfo* at = found.get(); at != nullptr; at = at->ai_next) {
    ips.push_back(IpText(at->ai_addr, at->ai_addrlen));
  }
  std::stable_partition(ips.begin(), ips.end(),
                        [](const std::string& ip) { return ip.find(':') == std::string::npos; });
  return ips;
}

Result<std::string> LocalIpToward(const Address& remote) {
  TRY(const std::vector<std::string> ips, Resolve(remote.host));
  TRY(const AddressList found, LookUp({ips.front(), remote.port}, SOCK_DGRAM));
  TRY(const OwnedDescriptor socket, Connect(*found, std::chrono::seconds(1)));
  sockaddr_storage local{};
  auto* address = reinterpret_cast<sockaddr*>(&local);
  socklen_t size = sizeof local;
  if (::getsockname(socket.fd(), address, &size) != 0) return SystemError();
  return IpText(address, size);
}

Result<Listening> ListenOn(const std::vector<std::string>& ips, uint16_t port,
                           std::string_view for_whom) {
  Listening listening{.port = port};
  for (const std::string& ip : ips) {
    TRY(const AddressList found, LookUp({ip, listening.port}, SOCK_STREAM));
    OwnedDescriptor socket(
        ::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    sockaddr_storage local{};
    socklen_t size = sizeof local;
    if (socket.fd() >= 0 && BindAndListen(socket, *found) &&
        ::getsockname(socket.fd(), reinterpret_cast<sockaddr*>(&local), &size) == 0) {
      listening.port = AddressOf(local).port;
      listening.sockets.push_back(std::move(socket));
    } else if (errno != EADDRNOTAVAIL && errno != EAFNOSUPPORT) {
      const Status why = SystemError();
      return Error(fmt::format("cannot listen for {} on {}: {}", for_whom,
                               AddressText({ip, listening.port}), why.message()));
    }
  }
  if (listening.sockets.empty()) {
    return Error(fmt::format("cannot listen for {}: no address to bind is available", for_whom));
  }
  return listening;
}

Result<std::optional<Incoming>> AcceptFrom(int listening) {
  sockaddr_storage remote{};
  socklen_t size = sizeof remote;
  OwnedDescriptor socket(::accept4(listening, reinterpret_cast<sockaddr*>(&remote), &size,
                                   SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (socket.fd() < 0) {
    if (errno != EAGAIN && errno != ECONNABORTED) return SystemError();
    return std::optional<Incoming>();
  }
  TurnOn(socket, IPPROTO_TCP, TCP_NODELAY);
  return std::optional(Incoming{std::move(socket), AddressOf(remote)});
}

void LimitWaits(const OwnedDescriptor& socket, std::chrono::seconds timeout) {
  const timeval limit{.tv_sec = timeout.count()};
  ::setsockopt(socket.fd(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  ::setsockopt(socket.fd(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

Result<Outgoing> ConnectToPath(const std::string& path, std::chrono::seconds timeout) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return Error("the socket's path is too long");
  path.copy(address.sun_path, path.size());
  const addrinfo kind{.ai_family = AF_UNIX,
                      .ai_socktype = SOCK_STREAM,
                      .ai_addrlen = sizeof address,
                      .ai_addr = reinterpret_cast<sockaddr*>(&address)};
  TRY(OwnedDescriptor socket, Connect(kind, timeout));
  return Outgoing{std::move(socket)};
}

Result<OwnedDescriptor> StartConnecting(const Address& ip) {
  TRY(const AddressList found, LookUp(ip, SOCK_STREAM));
  OwnedDescriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (socket.fd() < 0) return SystemError();
  TurnOn(socket, IPPROTO_TCP, TCP_NODELAY);
  if (::connect(socket.fd(), found->ai_addr, found->ai_addrlen) != 0 && errno != EINPROGRESS) {
    return SystemError();
  }
  return socket;
}

Result<Outgoing> ConnectTo(const Address& remote, std::chrono::seconds timeout) {
  TRY(const AddressList found, LookUp(remote, SOCK_STREAM));
  Status why;
  for (const addrinfo* at = found.get(); at != nullptr; at = at->ai_next) {
    Result<OwnedDescriptor> socket = Connect(*at, timeout);
    if (socket.ok()) {
      TurnOn(*socket, IPPROTO_TCP, TCP_NODELAY);
      return Outgoing{*std::move(socket), IpText(at->ai_addr, at->ai_addrlen)};
    }
    why = socket.status();
  }
  return why;
}

}  // namespace holdfast
