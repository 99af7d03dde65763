// What one node asks of another on its client port. Any thread may call these, and those that are
// given a node block.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/sockets.h"
#include "replication/group.h"

namespace holdfast {

struct SourcePort {
  Address endpoint;
  std::string ticket;
};
// Asks a node on its client port to open its peer port, and returns where that is.
Result<SourcePort> AskForPeerPort(const Address& node, const GroupPasswords& passwords,
                                  const TlsSource& tls);
// Tells a node on its client port that the group of `primary` has a member at its address. Anyone
// may have that address by now, so the secrets are proved and not sent.
Status SayListed(const Address& node, const Address& primary,
                 const std::vector<std::string>& secrets, const TlsSource& tls);

}  // namespace holdfast
