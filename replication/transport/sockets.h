// The little that the peer transport does with plain sockets. Any thread may call these, and all
// but the first two block.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "replication/group.h"
#include "storage/result.h"

namespace holdfast {

bool IsLoopback(const std::string& ip);
bool IsWildcard(const std::string& ip);

// Asks the system's resolver each time. IPv4 addresses come first.
Result<std::vector<std::string>> Resolve(const std::string& host);
// The local IP address that packets to `remote` would leave from. Sends nothing.
Result<std::string> LocalIpToward(const Address& remote);
// Those of `ips` that this machine has, unless `port` is taken on one of them.
Result<std::vector<std::string>> Bindable(const std::vector<std::string>& ips, uint16_t port);
struct SourceDoor {
  Address endpoint;
  std::string ticket;
};
// Asks a node on its client port to open its peer port, and returns where that is.
Result<SourceDoor> AskForPeerPort(const Address& node, const GroupPasswords& passwords,
                                  const TlsSource& tls);

}  // namespace holdfast
