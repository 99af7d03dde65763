#include "tools/cli/remote.h"

#include <fmt/core.h>
#include <hiredis/hiredis.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "base/reply_error.h"

namespace holdfast::cli {
namespace {

constexpr timeval kConnectTimeout{.tv_sec = 2};

// hiredis bounds the nesting.
Value Convert(const redisReply& reply) {  // NOLINT(misc-no-recursion)
  Value value{.integer = reply.integer};
  if (reply.str != nullptr) value.text.assign(reply.str, reply.len);
  for (size_t i = 0; i < reply.elements; ++i) value.elements.push_back(Convert(*reply.element[i]));
  return value;
}

Result<Value> ConnectAndCall(const Remote& remote, const std::vector<std::string>& request,
                             std::chrono::seconds timeout) {
  TRY(Connection connection, Connection::Open(remote, timeout));
  return connection.Call(request);
}

}  // namespace

Value Value::Field(std::string_view name) const {
  for (size_t i = 0; i + 1 < elements.size(); i += 2) {
    if (elements[i].text == name) return elements[i + 1];
  }
  return {};
}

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

Connection::Connection(redisContext* context)
    : context_(context, redisFree), stream_(context->fd) {}

Result<Connection> Connection::Open(const Remote& remote, std::chrono::seconds timeout) {
  const auto& [host, port] = remote.address;
  redisContext* context = port == 0 ? redisConnectUnixWithTimeout(host.c_str(), kConnectTimeout)
                                    : redisConnectWithTimeout(host.c_str(), port, kConnectTimeout);
  INVARIANT(context != nullptr);
  Connection connection(context);
  if (context->err != 0 || redisSetTimeout(context, {.tv_sec = timeout.count()}) != 0) {
    return Error(context->errstr);
  }
  if (const RemoteTls& tls = remote.tls; tls.context != nullptr) {
    TRY(connection.stream_.StartTls(*tls.context,
                                    tls.name.empty() ? remote.address.host : tls.name));
    // In TLS 1.3 the server's verdict on our certificate, and its session tickets, come after the
    // handshake. Any reply is behind them, so that AwaitReply will not mistake them for one.
    const Result<Value> reply = connection.Call({"PING"});
    if (connection.broken()) return reply.status();
  }
  const std::vector<std::string> login{"AUTH", remote.user, remote.password};
  if (!remote.password.empty()) TRY(connection.Call(login));
  return connection;
}

Status Connection::Send(std::span<const std::string_view> request) {
  std::string bytes = fmt::format("*{}\r\n", request.size());
  for (const std::string_view word : request) {
    bytes.append("$")
        .append(std::to_string(word.size()))
        .append("\r\n")
        .append(word)
        .append("\r\n");
  }
  return Checked(stream_.Write(bytes));
}

Result<Value> Connection::Receive() {
  void* received = nullptr;
  while (true) {
    if (redisGetReplyFromReader(context_.get(), &received) != REDIS_OK) {
      return Checked(Error(context_->errstr));
    }
    if (received != nullptr) break;
    std::array<char, TlsSession::kRecordBytes> bytes;  // NOLINT(*-member-init)
    TRY(const size_t count, Read(bytes));
    redisReaderFeed(context_->reader, bytes.data(), count);
  }
  const std::unique_ptr<redisReply, void (*)(void*)> reply(static_cast<redisReply*>(received),
                                                           freeReplyObject);
  if (reply->type == REDIS_REPLY_ERROR) return ReplyError({reply->str, reply->len});
  return Convert(*reply);
}

Result<Value> Connection::Call(const std::vector<std::string>& request) {
  TRY(Send(std::vector<std::string_view>(request.begin(), request.end())));
  return Receive();
}

bool Connection::AwaitReply(std::chrono::milliseconds wait) const {
  return stream_.AwaitInput(wait);
}

Result<size_t> Connection::ReceiveBytes(std::span<char> buffer, std::chrono::milliseconds wait) {
  if (!AwaitReply(wait)) return size_t{0};
  return Read(buffer);
}

Status Connection::Checked(Status outcome) {
  broken_ = broken_ || !outcome.ok();
  return outcome;
}

Result<size_t> Connection::Read(std::span<char> buffer) {
  Result<size_t> count = stream_.Read(buffer);
  TRY(Checked(count.status()));
  return count;
}

}  // namespace holdfast::cli
