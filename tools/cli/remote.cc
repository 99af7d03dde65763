#include "tools/cli/remote.h"

#include <fmt/core.h>

#include <cstdlib>
#include <memory>

namespace holdfast::cli {
namespace {

Result<Value> ConnectAndCall(const Remote& remote, const std::vector<std::string>& request,
                             std::chrono::seconds timeout) {
  TRY(Connection connection, remote.Connect(timeout));
  return connection.Call(request);
}

}  // namespace

Result<RemoteTls> RemoteTls::FromArguments(const Arguments& arguments, const std::string& prefix,
                                           bool wanted, std::string_view needs) {
  const auto value = [&](const char* option) { return arguments.options.at(prefix + option); };
  const bool insecure = arguments.options.contains(prefix + "insecure");
  if (!wanted) {
    for (const char* option : {"cacert", "cacertdir", "cert", "key", "sni"}) {
      if (!value(option).empty())
        return Error(fmt::format("--{}{} needs {}", prefix, option, needs));
    }
    if (insecure) return Error(fmt::format("--{}insecure needs {}", prefix, needs));
    return RemoteTls{};
  }
  if (value("cert").empty() != value("key").empty()) {
    return Error(fmt::format("give both --{0}cert and --{0}key, or neither", prefix));
  }
  const TlsOptions options{.cert_file = value("cert"),
                           .key_file = value("key"),
                           .ca_file = value("cacert"),
                           .ca_dir = value("cacertdir"),
                           .trust_system = value("cacert").empty() && value("cacertdir").empty(),
                           .check = insecure ? TlsCheck::kNone : TlsCheck::kRequired};
  TRY(auto context, TlsContext::Load(TlsRole::kClient, options));
  return RemoteTls{std::move(context), value("sni")};
}

std::vector<Option> Remote::Options() {
  return {{"host", "127.0.0.1", "a node of the group"},
          {"port", "6379", "its client port"},
          {"user", "default", "the ACL user"},
          {"password", "", "the password; REDISCLI_AUTH keeps it out of the process list"},
          {"tls", nullptr, "speak TLS, and verify each node"},
          {"cacert", "", "the authorities to trust, instead of this machine's"},
          {"cacertdir", "", "a folder of them"},
          {"cert", "", "a certificate to show"},
          {"key", "", "its private key"},
          {"sni", "", "the name that each node's certificate has, if not its host"},
          {"insecure", nullptr, "do not verify the nodes"}};
}

Result<Remote> Remote::FromArguments(const Arguments& arguments) {
  const std::string& host = arguments.options.at("host");
  const bool ipv6 = host.find(':') != std::string::npos;
  TRY(HostPort address,
      ParseHostPort((ipv6 ? "[" + host + "]" : host) + ":" + arguments.options.at("port")));
  Remote remote{std::move(address), arguments.options.at("user"), arguments.options.at("password")};
  const char* password = std::getenv("REDISCLI_AUTH");  // NOLINT(concurrency-mt-unsafe)
  if (remote.password.empty() && password != nullptr) remote.password = password;
  TRY(remote.tls,
      RemoteTls::FromArguments(arguments, "", arguments.options.contains("tls"), "--tls"));
  return remote;
}

Result<Value> Remote::Call(const std::vector<std::string>& request,
                           std::chrono::seconds timeout) const {
  Result<Value> reply = ConnectAndCall(*this, request, timeout);
  if (reply.ok()) return reply;
  return reply.status().Within(FormatHostPort(address));
}

Result<Connection> Remote::Connect(std::chrono::seconds timeout) const {
  return Connection::Open({.address = {address.host, address.port},
                           .path = address.port == 0 ? address.host : "",
                           .timeout = timeout,
                           .tls = tls.context.get(),
                           .tls_name = tls.name.empty() ? address.host : tls.name,
                           .user = user,
                           .password = password});
}

}  // namespace holdfast::cli
