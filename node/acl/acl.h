#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "node/commands/command.h"
#include "storage/result.h"

namespace holdfast {

class Client;
class Node;
struct Settings;

// Where a command was asked for. A dry run logs no refusal.
enum class AclContext : uint8_t { kTopLevel, kMulti, kScript, kDryRun };

// Who may connect, and what they may do. Any thread that has the client may call it.
class Acl {
 public:
  explicit Acl(Node& node) : node_(node) {}

  Status Load(const Settings& settings);
  // `requirepass`. Empty is none.
  void SetDefaultPassword(std::string_view password);
  // Whether a client needs no password.
  bool OpenToAll() const;

  // Makes the client the default user, authenticated if that takes no password.
  void Welcome(Client& client) const;
  Status Authenticate(Client& client, std::string_view user, std::string_view password);
  // Whether Check could refuse this client anything. Cheap enough to call once per batch.
  bool Restricts(Client& client) const;
  Status Check(Client& client, const Command& command, Args args, AclContext context);

 private:
  Node& node_;
  mutable std::mutex mutex_;
  std::string password_;
};

}  // namespace holdfast
