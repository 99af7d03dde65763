#include "tools/cli/transfer/source_url.h"

#include <fmt/core.h>

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace holdfast::cli {
namespace {

Status Malformed(UrlOwner owner) {
  return Error(fmt::format("{}'s URL must have the form redis[s]://[[user]:password@]host[:port]",
                           owner.name));
}

Result<std::string> Unescape(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<uint8_t>(text[at]);
    if (byte == '%') {
      const char* digits = text.data() + at + 1;
      at += 2;
      if (at >= text.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) {
        return Error("a % in a URL must be written as %25");
      }
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

}  // namespace

Result<Remote> ParseSourceUrl(std::string_view url, const Arguments& arguments, UrlOwner owner) {
  const bool tls = url.starts_with("rediss://") || url.starts_with("valkeys://");
  if (!tls && !url.starts_with("redis://") && !url.starts_with("valkey://"))
    return Malformed(owner);
  url.remove_prefix(url.find("//") + 2);
  Remote source{.user = "default"};
  if (const size_t at = url.rfind('@'); at != std::string_view::npos) {
    const std::string_view user = url.substr(0, std::min(at, url.find(':')));
    const std::string_view rest = url.substr(user.size(), at - user.size());
    if (!user.empty()) {
      TRY(source.user, Unescape(user));
    }
    TRY(source.password, Unescape(rest.substr(rest.empty() ? 0 : 1)));
    url.remove_prefix(at + 1);
  }
  const char* password = std::getenv(owner.password_variable);  // NOLINT(concurrency-mt-unsafe)
  if (source.password.empty() && password != nullptr) source.password = password;
  // Other tools take a lone word there for the password, so it must not be shown as a user's name.
  if (source.password.empty() && source.user != "default") {
    return Error(fmt::format("{}'s URL names a user, but neither it nor {} gives a password",
                             owner.name, owner.password_variable));
  }

  if (url.ends_with('/')) url.remove_suffix(1);
  if (url.find_first_of("/?") != std::string_view::npos) {
    return Error(fmt::format("{}'s URL must end after the port: an import copies every database",
                             owner.name));
  }
  const bool has_port = url.find(':') != std::string_view::npos && !url.ends_with(']');
  const Result<HostPort> address = ParseHostPort(std::string(url) + (has_port ? "" : ":6379"));
  if (!address.ok()) return Malformed(owner);
  source.address = *address;
  TRY(source.tls, RemoteTls::FromArguments(arguments, "from-", tls, "a rediss:// URL"));
  return source;
}

}  // namespace holdfast::cli
