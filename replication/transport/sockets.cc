#include "replication/transport/sockets.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <system_error>

#include "replication/address.h"
#include "replication/tls/blocking_stream.h"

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

// Its calls give up after a second.
class Socket {
 public:
  explicit Socket(const addrinfo& kind)
      : fd_(::socket(kind.ai_family, kind.ai_socktype | SOCK_CLOEXEC, 0)) {
    const timeval timeout{.tv_sec = 1};
    const int on = 1;
    if (fd_ < 0) return;
    ::setsockopt(fd_, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    ::setsockopt(fd_, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    ::setsockopt(fd_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() {
    if (fd_ >= 0) ::close(fd_);
  }
  int fd() const { return fd_; }

 private:
  const int fd_;
};

// Sends a command whose reply is one line, and returns that line.
Result<std::string> Call(BlockingStream& stream, const std::vector<std::string>& words) {
  std::string request = fmt::format("*{}\r\n", words.size());
  for (const std::string& word : words) request += fmt::format("${}\r\n{}\r\n", word.size(), word);
  TRY(stream.Write(request));
  std::string line;
  for (char next = 0; line.size() < 1024 && !line.ends_with("\r\n"); line += next) {
    TRY(stream.Read({&next, 1}));
  }
  line.resize(line.size() - 2);
  if (line.starts_with('-')) return Error(fmt::format("it answered {:?}", line.substr(1)));
  return line;
}

Result<PeerPort> Ask(const Socket& socket, const GroupPasswords& passwords, const TlsSource& tls) {
  BlockingStream stream(socket.fd());
  if (tls) TRY(stream.StartTls(*tls(TlsRole::kClient), ""));
  if (!passwords.source.empty()) {
    const std::string user = passwords.source_user.empty() ? "default" : passwords.source_user;
    TRY(Call(stream, {"AUTH", user, passwords.source}));
  }
  TRY(const std::string line, Call(stream, {"REPLCONF", "PEERPORT"}));
  uint16_t port = 0;
  const size_t space = line.find(' ');
  if (line.starts_with('+') && space != std::string::npos)
    std::from_chars(line.data() + 1, line.data() + space, port);
  if (port == 0) return Error("it is not a Holdfast server");
  return PeerPort{port, line.substr(space + 1)};
}

}  // namespace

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
  const Socket socket(*found);
  sockaddr_storage local{};
  auto* address = reinterpret_cast<sockaddr*>(&local);
  socklen_t size = sizeof local;
  if (::connect(socket.fd(), found->ai_addr, found->ai_addrlen) != 0 ||
      ::getsockname(socket.fd(), address, &size) != 0) {
    return SystemError();
  }
  return IpText(address, size);
}

Result<std::vector<std::string>> Bindable(const std::vector<std::string>& ips, uint16_t port) {
  std::vector<std::string> usable;
  for (const std::string& ip : ips) {
    TRY(const AddressList found, LookUp({ip, port}, SOCK_STREAM));
    const Socket socket(*found);
    if (socket.fd() >= 0 && ::bind(socket.fd(), found->ai_addr, found->ai_addrlen) == 0) {
      usable.push_back(ip);
    } else if (errno != EADDRNOTAVAIL && errno != EAFNOSUPPORT) {
      const Status why = SystemError();
      return Error(
          fmt::format("cannot listen for peers on {}: {}", AddressText({ip, port}), why.message()));
    }
  }
  if (usable.empty()) return Error("cannot listen for peers: no address to bind is available");
  return usable;
}

Result<SourceDoor> AskForPeerPort(const Address& node, const GroupPasswords& passwords,
                                  const TlsSource& tls) {
  TRY(const AddressList found, LookUp(node, SOCK_STREAM));
  Status why;
  for (const addrinfo* at = found.get(); at != nullptr; at = at->ai_next) {
    const Socket socket(*at);
    if (::connect(socket.fd(), at->ai_addr, at->ai_addrlen) != 0) {
      why = errno == EINPROGRESS ? Error("it does not answer") : SystemError();
      continue;
    }
    TRY(const PeerPort told, Ask(socket, passwords, tls));
    return SourceDoor{{IpText(at->ai_addr, at->ai_addrlen), told.port}, told.ticket};
  }
  return why;
}

}  // namespace holdfast
