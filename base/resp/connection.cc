#include "base/resp/connection.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "base/reply_error.h"
#include "base/resp/encoding.h"

namespace holdfast::resp {

Connection::Connection(Outgoing connected, size_t max_reply_bytes)
    : connected_(std::move(connected)), stream_(fd()), max_reply_bytes_(max_reply_bytes) {}

Result<Connection> Connection::Open(const ConnectOptions& options) {
  TRY(Outgoing connected, options.path.empty()
                              ? ConnectTo(options.address, options.connect_timeout)
                              : ConnectToPath(options.path, options.connect_timeout));
  LimitWaits(connected.socket, options.timeout);
  Connection connection(std::move(connected), options.max_reply_bytes);
  if (options.tls != nullptr) {
    TRY(connection.stream_.StartTls(*options.tls, options.tls_name));
    // In TLS 1.3 the server's verdict on our certificate, and its session tickets, come after the
    // handshake. Any reply is behind them, so that AwaitReply will not mistake them for one.
    const Result<Value> reply = connection.Call({"PING"});
    if (connection.broken()) return reply.status();
  }
  const std::vector<std::string> login{"AUTH", options.user, options.password};
  if (!options.password.empty()) TRY(connection.Call(login));
  return connection;
}

Status Connection::Send(std::span<const std::string_view> request) {
  return SendBytes(EncodeRequest(request));
}

Result<Value> Connection::ReadReply() {
  for (size_t received = 0;;) {
    TRY(std::optional<Value> reply, parser_.Next());
    if (reply) return *std::move(reply);
    if (received > max_reply_bytes_) {
      return Error(fmt::format("its reply is longer than {} bytes", max_reply_bytes_));
    }
    std::array<char, TlsSession::kRecordBytes> bytes;  // NOLINT(*-member-init)
    TRY(const size_t count, stream_.Read(bytes));
    parser_.Feed({bytes.data(), count});
    received += count;
  }
}

Result<Value> Connection::Receive() {
  Result<Value> reply = ReadReply();
  if (!reply.ok()) {
    broken_ = true;
  } else if (reply->kind == Value::Kind::kError) {
    return ReplyError(reply->text);
  }
  return reply;
}

Result<Value> Connection::Call(const std::vector<std::string>& request) {
  TRY(SendBytes(EncodeRequest(request)));
  return Receive();
}

}  // namespace holdfast::resp
