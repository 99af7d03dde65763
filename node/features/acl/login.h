#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "node/command/client.h"

namespace holdfast {

struct User;

// Who a client is, as Acl keeps it from the moment it connects. For the thread that has the client.
// The parts of one batch may read it on several threads, as long as none of them asks Acl.
struct Login final : ClientExtension {
  // The user's rules as of that version of the node's users.
  std::shared_ptr<const User> user;
  uint64_t version = 0;
  // What it logged in with, and when, in Unix time.
  std::string password_hash;
  int64_t since_ms = 0;
};

inline Login& LoginOf(const Client& client) { return *client.extensions.Find<Login>(); }
inline const User& UserOf(const Client& client) { return *LoginOf(client).user; }

}  // namespace holdfast
