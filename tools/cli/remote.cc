#include "tools/cli/remote.h"

#include <fmt/core.h>
#include <hiredis/hiredis.h>

#include <cerrno>
#include <cstdlib>
#include <memory>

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

Result<Value> Exchange(redisContext& context, const std::vector<std::string>& request) {
  std::vector<const char*> words;
  std::vector<size_t> sizes;
  for (const std::string& word : request) {
    words.push_back(word.data());
    sizes.push_back(word.size());
  }
  const std::unique_ptr<redisReply, void (*)(void*)> reply(
      static_cast<redisReply*>(
          redisCommandArgv(&context, static_cast<int>(words.size()), words.data(), sizes.data())),
      freeReplyObject);
  if (!reply) {
    return Error(context.err == REDIS_ERR_IO && errno == EAGAIN ? "no answer" : context.errstr);
  }
  if (reply->type == REDIS_REPLY_ERROR) return Error({reply->str, reply->len});
  return Convert(*reply);
}

Result<Value> ConnectAndCall(const Remote& remote, const std::vector<std::string>& request,
                             std::chrono::seconds timeout) {
  const std::unique_ptr<redisContext, void (*)(redisContext*)> context(
      redisConnectWithTimeout(remote.address.host.c_str(), remote.address.port, kConnectTimeout),
      redisFree);
  INVARIANT(context != nullptr);
  if (context->err != 0 || redisSetTimeout(context.get(), {.tv_sec = timeout.count()}) != 0) {
    return Error(context->errstr);
  }
  const std::vector<std::string> login{"AUTH", remote.user, remote.password};
  if (!remote.password.empty()) TRY(Exchange(*context, login));
  return Exchange(*context, request);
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

}  // namespace holdfast::cli
