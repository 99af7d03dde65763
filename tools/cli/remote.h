// Requests to a node's client port. They block, within a time limit.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/tls/blocking_stream.h"
#include "node/config/settings.h"
#include "tools/cli/subcommand.h"

struct redisContext;

namespace holdfast::cli {

// A RESP2 reply. A null has nothing in it.
struct Value {
  std::string text;
  int64_t integer = 0;
  std::vector<Value> elements;

  // From an array of names and values. A missing field is a null.
  Value Field(std::string_view name) const;
};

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

  // The options that FromArguments reads.
  static std::vector<Option> Options();
  static Result<Remote> FromArguments(const Arguments& arguments);

  // Another node, with the same credentials.
  Remote At(HostPort other) const { return {std::move(other), user, password, tls}; }
  // Makes one request on a new connection. An error reply is an error, and each names the node.
  Result<Value> Call(const std::vector<std::string>& request,
                     std::chrono::seconds timeout = std::chrono::seconds(30)) const;
};

// A connection that stays open. Its errors do not name the node. One thread at a time.
class Connection {
 public:
  // Connects and logs in. `timeout` bounds each later wait for the other side.
  static Result<Connection> Open(const Remote& remote, std::chrono::seconds timeout);

  Status Send(std::span<const std::string_view> request);
  // The reply to the oldest unanswered request. An error reply is a ReplyError.
  Result<Value> Receive();
  Result<Value> Call(const std::vector<std::string>& request);
  // Whether a reply begins, or the link ends, within this time. One request is unanswered.
  bool AwaitReply(std::chrono::milliseconds wait) const;
  // Whether an error came from the link rather than from the server. It is then good for nothing.
  bool broken() const { return broken_; }

  // For a conversation that goes on in something other than replies, once all of those are read.
  // Gives the number of bytes, which is 0 if none came within `wait`.
  Result<size_t> ReceiveBytes(std::span<char> buffer, std::chrono::milliseconds wait);

 private:
  explicit Connection(redisContext* context);

  // Marks the connection as broken if `outcome` is an error.
  Status Checked(Status outcome);
  Result<size_t> Read(std::span<char> buffer);

  // hiredis owns the socket and parses the replies. It cannot speak TLS, so it moves no bytes.
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  BlockingStream stream_;
  bool broken_ = false;
};

}  // namespace holdfast::cli
