#include "node/acl/acl.h"

#include "node/client/client.h"
#include "node/config/settings.h"

namespace holdfast {

Status Acl::Load(const Settings& settings) {
  if (!settings.aclfile.empty() || !settings.users.empty())
    return Error("ACL users are not supported");
  SetDefaultPassword(settings.requirepass);
  return Ok();
}

void Acl::SetDefaultPassword(std::string_view password) {
  const std::lock_guard lock(mutex_);
  password_ = password;
}

bool Acl::OpenToAll() const {
  const std::lock_guard lock(mutex_);
  return password_.empty();
}

void Acl::Welcome(Client& client) const {
  client.login.authenticated = OpenToAll();
  client.ChangeLabels([](ClientLabels& labels) { labels.user = "default"; });
}

Status Acl::Authenticate(Client& client, std::string_view user, std::string_view password) {
  const std::lock_guard lock(mutex_);
  if (user != "default" || (!password_.empty() && password != password_)) {
    return Error("WRONGPASS invalid username-password pair or user is disabled.");
  }
  client.login.authenticated = true;
  return Ok();
}

bool Acl::Restricts(Client& /*client*/) const { return false; }

Status Acl::Check(Client& /*client*/, const Command& /*command*/, Args /*args*/,
                  AclContext /*context*/) {
  return Ok();
}

}  // namespace holdfast
