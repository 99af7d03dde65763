#include "tools/cli/remote.h"

#include <fmt/core.h>
#include <hiredis/hiredis.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <memory>
#include <system_error>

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

std::vector<Option> Remote::Options() {
  return {{"host", "127.0.0.1", "a node of the group"},
          {"port", "6379", "its client port"},
          {"user", "default", "the ACL user"},
          {"password", "", "the password; REDISCLI_AUTH keeps it out of the process list"}};
}

Result<Remote> Remote::FromArguments(const Arguments& arguments) {
  const std::string& host = arguments.options.at("host");
  const bool ipv6 = host.find(':') != std::string::npos;
  TRY(HostPort address,
      ParseHostPort((ipv6 ? "[" + host + "]" : host) + ":" + arguments.options.at("port")));
  Remote remote{std::move(address), arguments.options.at("user"), arguments.options.at("password")};
  const char* password = std::getenv("REDISCLI_AUTH");  // NOLINT(concurrency-mt-unsafe)
  if (remote.password.empty() && password != nullptr) remote.password = password;
  return remote;
}

Result<Value> Remote::Call(const std::vector<std::string>& request,
                           std::chrono::seconds timeout) const {
  Result<Value> reply = ConnectAndCall(*this, request, timeout);
  if (reply.ok()) return reply;
  return Error(fmt::format("{}: {}", FormatHostPort(address), reply.status().message()));
}

Connection::Connection(redisContext* context) : context_(context, redisFree) {
  INVARIANT(context != nullptr);
}

Result<Connection> Connection::Open(const Remote& remote, std::chrono::seconds timeout) {
  Connection connection(
      redisConnectWithTimeout(remote.address.host.c_str(), remote.address.port, kConnectTimeout));
  redisContext& context = *connection.context_;
  if (context.err != 0 || redisSetTimeout(&context, {.tv_sec = timeout.count()}) != 0) {
    return Error(context.errstr);
  }
  const std::vector<std::string> login{"AUTH", remote.user, remote.password};
  if (!remote.password.empty()) TRY(connection.Call(login));
  return connection;
}

Status Connection::Send(std::span<const std::string_view> request) {
  std::vector<const char*> words;
  std::vector<size_t> sizes;
  for (const std::string_view word : request) {
    words.push_back(word.empty() ? "" : word.data());
    sizes.push_back(word.size());
  }
  if (redisAppendCommandArgv(context_.get(), static_cast<int>(words.size()), words.data(),
                             sizes.data()) != REDIS_OK) {
    return LinkError();
  }
  for (int done = 0; done == 0;) {
    if (redisBufferWrite(context_.get(), &done) != REDIS_OK) return LinkError();
  }
  return Ok();
}

Result<Value> Connection::Receive() {
  void* received = nullptr;
  if (redisGetReply(context_.get(), &received) != REDIS_OK) return LinkError();
  const std::unique_ptr<redisReply, void (*)(void*)> reply(static_cast<redisReply*>(received),
                                                           freeReplyObject);
  if (reply->type == REDIS_REPLY_ERROR) return Error({reply->str, reply->len});
  return Convert(*reply);
}

Result<Value> Connection::Call(const std::vector<std::string>& request) {
  TRY(Send(std::vector<std::string_view>(request.begin(), request.end())));
  return Receive();
}

bool Connection::AwaitReply(std::chrono::milliseconds wait) const {
  pollfd readable{.fd = context_->fd, .events = POLLIN};
  return poll(&readable, 1, static_cast<int>(wait.count())) > 0;
}

bool Connection::broken() const { return context_->err != 0; }

Result<size_t> Connection::ReceiveBytes(std::span<char> buffer, std::chrono::milliseconds wait) {
  if (!AwaitReply(wait)) return size_t{0};
  const ssize_t count = read(context_->fd, buffer.data(), buffer.size());
  if (count > 0) return static_cast<size_t>(count);
  return Error(count == 0 ? "Server closed the connection"
                          : std::generic_category().message(errno));
}

Status Connection::LinkError() const {
  return Error(context_->err == REDIS_ERR_IO && errno == EAGAIN ? "no answer" : context_->errstr);
}

}  // namespace holdfast::cli
