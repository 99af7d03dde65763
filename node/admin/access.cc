#include "node/admin/access.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>

#include <algorithm>

#include "node/config/settings.h"
#include "node/features/acl/acl.h"
#include "node/features/acl/user.h"

namespace holdfast {
namespace {

bool IsAddress(int family, std::string_view text) {
  in6_addr address{};
  return inet_pton(family, std::string(text).c_str(), &address) == 1;
}

}  // namespace

bool IsOwnHost(const HttpRequest& request, const Settings& settings) {
  // Browsers always send one.
  if (request.host.empty()) return true;
  if (request.host.starts_with('[')) {
    return IsAddress(AF_INET6, request.host.substr(1, request.host.find(']') - 1));
  }
  const std::string name(request.host.substr(0, request.host.find(':')));
  if (IsAddress(AF_INET, name) || absl::EqualsIgnoreCase(name, "localhost")) return true;
  if (settings.announce && absl::EqualsIgnoreCase(name, settings.announce->host)) return true;
  const std::vector<std::string> listed =
      absl::StrSplit(settings.http_hosts, absl::ByAnyChar(", "), absl::SkipEmpty());
  return std::ranges::any_of(
      listed, [&](const std::string& host) { return absl::EqualsIgnoreCase(name, host); });
}

bool CameToLoopback(const HttpRequest& request) {
  return request.endpoints.local.starts_with("127.") ||
         request.endpoints.local.starts_with("[::1]");
}

Result<std::shared_ptr<const User>> Authenticate(const HttpRequest& request,
                                                 const Settings& settings, Acl& acl) {
  constexpr std::string_view kScheme = "Bearer ";
  const Users users = acl.users();
  const std::shared_ptr<const User>& fallback = users.at("default");
  const bool open = fallback->no_password && fallback->enabled;
  if (open && settings.protected_mode && !request.endpoints.loopback) {
    return Error(
        "In protected mode, key names are shown to other machines only once the default "
        "user has a password.");
  }
  if (!request.authorization.starts_with(kScheme)) {
    if (open) return fallback;
    return Error("Key names need a user and a password.");
  }
  std::string credentials;
  if (!absl::Base64Unescape(std::string(request.authorization.substr(kScheme.size())),
                            &credentials)) {
    return Error("The token must be user:password in Base64.");
  }
  // A name may have colons too.
  std::string tried = "(unknown)";
  for (const auto& [name, user] : users) {
    if (!credentials.starts_with(name + ":")) continue;
    if (user->Accepts(std::string_view(credentials).substr(name.size() + 1))) return user;
    tried = name;
  }
  acl.log().Add({.reason = "auth",
                 .context = "toplevel",
                 .object = "HTTP",
                 .user = tried,
                 .client = "addr=" + request.endpoints.remote},
                settings.acllog_max_len);
  return Error("The user or the password is wrong.");
}

}  // namespace holdfast
