#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace holdfast {

struct User;

// Who a client is, as Acl keeps it. It belongs to the client.
struct Login {
  bool authenticated = false;
  // The user's rules as of that version of the node's users.
  std::shared_ptr<const User> user;
  uint64_t version = 0;
  // What it logged in with, and when, in Unix time.
  std::string password_hash;
  int64_t since_ms = 0;
};

}  // namespace holdfast
