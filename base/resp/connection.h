#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/resp/reply_parser.h"
#include "base/result.h"
#include "base/sockets.h"
#include "base/tls/blocking_stream.h"

namespace holdfast::resp {

struct ConnectOptions {
  Address address;
  std::string path = {};  // Of a Unix socket, to use instead.
  std::chrono::seconds connect_timeout{2};
  std::chrono::seconds timeout{};  // For each later wait for the other side. Zero: none.
  const TlsContext* tls = nullptr;
  std::string tls_name = {};  // That the server's certificate must have, unless it is empty.
  std::string user = "default";
  std::string password = {};  // Without one it does not log in.
  // A server that sends more than this without ending a reply breaks the connection.
  size_t max_reply_bytes = SIZE_MAX;
};

// A client's connection to a RESP server. Its calls block, and its errors do not name the server.
// One thread at a time.
class Connection {
 public:
  // Connects and logs in.
  static Result<Connection> Open(const ConnectOptions& options);

  Status Send(std::span<const std::string_view> request);
  // The reply to the oldest unanswered request. An error reply is a ReplyError.
  Result<Value> Receive();
  Result<Value> Call(const std::vector<std::string>& request);
  // Whether a reply begins, or the link ends, within this time. One request is unanswered.
  bool AwaitReply(std::chrono::milliseconds wait) const { return stream_.AwaitInput(wait); }
  // Whether an error came from the link rather than from the server. It is then good for nothing.
  bool broken() const { return broken_; }

  // For requests that are encoded already.
  Status SendBytes(std::string_view bytes) {
    Status sent = stream_.Write(bytes);
    if (!sent.ok()) broken_ = true;
    return sent;
  }
  // For what is not to be parsed, once every reply before it is read. At least one byte.
  Result<size_t> ReceiveBytes(std::span<char> buffer) {
    Result<size_t> count = stream_.Read(buffer);
    if (!count.ok()) broken_ = true;
    return count;
  }

  // The server's. Empty for a Unix socket.
  const std::string& ip() const { return connected_.ip; }
  // To wait for several connections without TLS at once.
  int fd() const { return connected_.socket.fd(); }

 private:
  Connection(Outgoing connected, size_t max_reply_bytes);

  // An error here is the link's.
  Result<Value> ReadReply();

  Outgoing connected_;
  BlockingStream stream_;
  ReplyParser parser_;
  size_t max_reply_bytes_;
  bool broken_ = false;
};

}  // namespace holdfast::resp
