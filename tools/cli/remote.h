// Requests to a node's client port. They block, within a time limit.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/resp/connection.h"
#include "base/result.h"
#include "base/tls/context.h"
#include "node/config/settings.h"
#include "tools/cli/subcommand.h"

namespace holdfast::cli {

using resp::Connection;
using resp::Value;

// How to speak TLS to a server.
struct RemoteTls {
  std::shared_ptr<const TlsContext> context;  // Null for no TLS.
  std::string name;  // That the server's certificate must have. If empty, the host that is dialed.

  // Reads cacert, cacertdir, cert, key, sni and insecure, each with `prefix` in front. Unless
  // TLS is `wanted`, giving one is an error that says what it `needs`.
  static Result<RemoteTls> FromArguments(const Arguments& arguments, const std::string& prefix,
                                         bool wanted, std::string_view needs);
};

struct Remote {
  HostPort address;  // With port 0, the path of a Unix socket.
  std::string user;
  std::string password;
  RemoteTls tls = {};

  // The options that the next three read.
  static std::vector<Option> Options();
  // Each node that --host lists. Never empty.
  static Result<std::vector<Remote>> AllFromArguments(const Arguments& arguments);
  // For a command that concerns one node, and so takes no list.
  static Result<Remote> OneFromArguments(const Arguments& arguments);
  // For a command that any member can serve. It is the BestOf the list.
  static Result<Remote> FromArguments(const Arguments& arguments);
  // The first that knows of a primary, or else the first that answers. A sole one is not asked.
  static Result<Remote> BestOf(const std::vector<Remote>& nodes);

  // Another node, with the same credentials.
  Remote At(HostPort other) const { return {std::move(other), user, password, tls}; }
  // Connects and logs in. `timeout` bounds each later wait for the other side.
  Result<Connection> Connect(std::chrono::seconds timeout) const;
  // Makes one request on a new connection. An error reply is an error, and each names the node.
  Result<Value> Call(const std::vector<std::string>& request,
                     std::chrono::seconds timeout = std::chrono::seconds(30)) const;
};

}  // namespace holdfast::cli
