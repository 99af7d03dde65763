#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "base/result.h"
#include "node/command/command_filter.h"
#include "node/features/acl/acl_log.h"
#include "node/features/acl/user_file.h"

namespace holdfast {

class Broker;
class Client;
class Dispatcher;
struct Denial;
struct Login;

// Who may connect, and what they may do. Any thread that has the client may call it.
class Acl final : public PermissionFilter {
 public:
  // `broker` is that of the data ports.
  Acl(Dispatcher& dispatcher, const Broker& broker);

  // Welcomes the client, and refuses it if the node is in protected mode.
  Status Connect(Client& client) override;
  // Whether a client needs no password.
  bool OpenToAll() const;
  // Makes the client the default user, authenticated if that takes no password.
  void Welcome(Client& client) const;
  Status Authenticate(Client& client, std::string_view user, std::string_view password);
  // Whether Check could refuse this client anything. Cheap enough to call once per batch.
  bool Restricts(Client& client) override;
  Status Check(Client& client, const Command& command, Args args, Origin context) override;
  // Whether a request that was let in a while ago still would be. Any thread.
  Status Recheck(const Login& login, const Command& command, Args args) const;

  Status CheckLoginIsCurrent(const Client& client) const override;
  // The same for a login at that Unix time.
  Status CheckLoginIsCurrent(const User& user, int64_t since_ms) const;
  // Before any worker runs. `doubts` says whether the users may have changed, unheard of here,
  // before that Unix time.
  void DoubtLogins(std::function<bool(int64_t)> doubts) { doubts_ = std::move(doubts); }

  Users users() const;
  // Clients lose their connection if their user is gone, or may no longer hear a channel that they
  // listen to. So do those that this node let in after the group had shut them out. `asker`, if
  // any, first gets its reply.
  void Replace(Users users, const Client* asker);
  // Before any client connects.
  Status Load(const Settings& settings);

  AclLog& log() { return log_; }

 private:
  void Renew(Client& client, Login& login);
  Status CheckRules(Client& client, const Command& command, Args args, Origin context);
  void LogIn(Client& client, std::shared_ptr<const User> user, std::string password_hash) const;
  void Log(const Client& client, std::string_view reason, Origin context, std::string_view object,
           std::string_view user);

  Dispatcher& dispatcher_;
  const Broker& broker_;
  std::function<bool(int64_t)> doubts_;
  AclLog log_;
  mutable std::mutex mutex_;
  Users users_;
  std::atomic<uint64_t> version_ = 1;
};

// Why a request is refused. Only `names_object` lets it say which key or channel.
std::string DescribeDenial(const Denial& denial, const User& user, const Command& command,
                           Args args, bool names_object);

}  // namespace holdfast
