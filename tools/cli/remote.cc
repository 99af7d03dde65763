#include "tools/cli/remote.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

namespace holdfast::cli {
namespace {

Result<Value> ConnectAndCall(const Remote& remote, const std::vector<std::string>& request,
                             std::chrono::seconds timeout) {
  TRY(Connection connection, remote.Connect(timeout));
  return connection.Call(request);
}

// A host, host:port or [IPv6]:port. An IPv6 address without a port needs no brackets.
Result<HostPort> ParseListedHost(std::string_view entry, std::string_view port) {
  const auto colons = std::ranges::count(entry, ':');
  if (colons > 1 && !entry.starts_with('[')) {
    return ParseHostPort(fmt::format("[{}]:{}", entry, port));
  }
  const bool has_port = colons != 0 && !entry.ends_with(']');
  return ParseHostPort(has_port ? std::string(entry) : fmt::format("{}:{}", entry, port));
}

// An error if the node does not answer, or does not let this user in.
Result<bool> KnowsPrimary(const Remote& node) {
  TRY(Connection connection, node.Connect(std::chrono::seconds(2)));
  const Result<Value> status = connection.Call({"HOLDFAST", "STATUS"});
  if (connection.broken()) return status.status();
  return status.ok() && !status->Field("primary").text.empty();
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
  return {{"host", "127.0.0.1", "a node of the group, or several, as in h1,h2,h3:6380"},
          {"port", "6379", "the client port, for a host that is given without one"},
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

Result<std::vector<Remote>> Remote::AllFromArguments(const Arguments& arguments) {
  Remote remote{{}, arguments.options.at("user"), arguments.options.at("password")};
  const char* password = std::getenv("REDISCLI_AUTH");  // NOLINT(concurrency-mt-unsafe)
  if (remote.password.empty() && password != nullptr) remote.password = password;
  TRY(remote.tls,
      RemoteTls::FromArguments(arguments, "", arguments.options.contains("tls"), "--tls"));
  const std::vector<std::string> entries = absl::StrSplit(arguments.options.at("host"), ',');
  std::vector<Remote> nodes;
  for (const std::string& entry : entries) {
    TRY(HostPort listed, ParseListedHost(entry, arguments.options.at("port")));
    nodes.push_back(remote.At(std::move(listed)));
  }
  return nodes;
}

Result<Remote> Remote::OneFromArguments(const Arguments& arguments) {
  TRY(const std::vector<Remote> nodes, AllFromArguments(arguments));
  if (nodes.size() == 1) return nodes.front();
  return Error(fmt::format("this concerns one node, but --host lists {}", nodes.size()));
}

Result<Remote> Remote::FromArguments(const Arguments& arguments) {
  TRY(const std::vector<Remote> nodes, AllFromArguments(arguments));
  return BestOf(nodes);
}

Result<Remote> Remote::BestOf(const std::vector<Remote>& nodes) {
  if (nodes.size() == 1) return nodes.front();
  std::optional<Remote> answered;
  std::string failures;
  for (const Remote& node : nodes) {
    const Result<bool> knows = KnowsPrimary(node);
    if (!knows.ok()) {
      failures += fmt::format("\n  {}: {}", FormatHostPort(node.address), knows.status().message());
    } else if (*knows) {
      return node;
    } else if (!answered) {
      answered = node;
    }
  }
  if (answered) return *answered;
  return Error("no node of --host can be used:" + failures);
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
