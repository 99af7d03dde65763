#include <fmt/core.h>

#include "node/command/call.h"
#include "node/command/client.h"
#include "node/config/settings.h"
#include "node/config/version.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "node/features/acl/acl.h"
#include "node/features/connection/labels.h"

namespace holdfast {
namespace {

// PING [message]
Status Ping(Call& call) {
  if (call.ArgCount() > 2) return WrongArity("ping");
  const bool has_message = call.ArgCount() == 2;
  if (call.client().subscriptions.any() && !call.client().resp3) {
    call.reply().Array(2);
    call.reply().Bulk("pong");
    return call.ReplyBulk(has_message ? call.Arg(1) : "");
  }
  if (has_message) return call.ReplyBulk(call.Arg(1));
  call.reply().Raw("+PONG\r\n");
  return Ok();
}

// ECHO message
Status Echo(Call& call) { return call.ReplyBulk(call.Arg(1)); }

// SELECT index
Status Select(Call& call) {
  if (call.settings().cluster_enabled && call.Integer(1).ok() && call.Arg(1) != "0") {
    return Error("ERR SELECT is not allowed in cluster mode");
  }
  TRY(call.client().db, call.Database(1));
  return call.ReplyOk();
}

// QUIT
Status Quit(Call& call) {
  call.client().close_after_reply = true;
  return call.ReplyOk();
}

// AUTH [username] password
Status Auth(Call& call) {
  if (call.ArgCount() > 3) return SyntaxError();
  Acl& acl = call.state<Acl>();
  if (call.ArgCount() == 2 && acl.OpenToAll()) {
    return Error(
        "ERR AUTH <password> called without any password configured for the default user. Are you "
        "sure your configuration is correct?");
  }
  TRY(acl.Authenticate(call.client(), call.ArgCount() == 3 ? call.Arg(1) : "default",
                       call.Arg(call.ArgCount() - 1)));
  return call.ReplyOk();
}

void Introduce(Call& call) {
  const Client& client = call.client();
  Reply& reply = call.reply();
  const auto text = [&](std::string_view name, std::string_view value) {
    reply.Bulk(name);
    reply.Bulk(value);
  };
  reply.Map(client.is_sentinel ? 6 : 7);
  text("server", "redis");
  text("version", kRedisVersion);
  reply.Bulk("proto");
  reply.Integer(client.resp3 ? 3 : 2);
  reply.Bulk("id");
  reply.Integer(static_cast<int64_t>(client.id));
  text("mode", client.is_sentinel                ? "sentinel"
               : call.settings().cluster_enabled ? "cluster"
                                                 : "standalone");
  if (!client.is_sentinel) text("role", call.work().engine().leading() ? "master" : "replica");
  reply.Bulk("modules");
  reply.Array(0);
}

// HELLO [protover [AUTH username password] [SETNAME name]]
Status Hello(Call& call) {
  Client& client = call.client();
  int64_t version = client.resp3 ? 3 : 2;
  if (call.ArgCount() > 1) {
    TRY(version, call.Integer(1, "ERR Protocol version is not an integer or out of range"));
    if (version != 2 && version != 3) return Error("NOPROTO unsupported protocol version");
  }
  size_t user_at = 0;
  size_t name_at = 0;
  for (size_t at = 2; at < call.ArgCount(); at += 2) {
    if (call.ArgIs(at, "auth") && at + 2 < call.ArgCount()) {
      user_at = ++at;
    } else if (call.ArgIs(at, "setname") && at + 1 < call.ArgCount()) {
      name_at = at + 1;
      TRY(CheckLabel(call.Arg(name_at), "Client names"));
    } else {
      return Error(fmt::format("ERR Syntax error in HELLO option '{}'", call.Arg(at)));
    }
  }
  if (user_at != 0)
    TRY(call.state<Acl>().Authenticate(client, call.Arg(user_at), call.Arg(user_at + 1)));
  if (!client.authenticated) {
    return Error(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO "
        "<proto> AUTH <user> <pass> option can be used to authenticate the client and select the "
        "RESP protocol version at the same time");
  }
  if (name_at != 0)
    client.ChangeLabels([&](ClientLabels& labels) { labels.name = call.Arg(name_at); });
  client.resp3 = version == 3;
  call.reply().set_resp3(version == 3);
  Introduce(call);
  return Ok();
}

// RESET
Status Reset(Call& call) {
  Client& client = call.client();
  client.EndEverything();
  client.db = 0;
  client.resp3 = false;
  client.replies = Client::Replies::kOn;
  client.reads_from_replica = false;
  client.no_touch = false;
  client.no_evict = false;
  client.ChangeLabels([](ClientLabels& labels) { labels.name.clear(); });
  call.state<Acl>().Welcome(client);
  call.reply().Simple("RESET");
  return Ok();
}

constexpr uint32_t kAlways = kFast | kWhileLoading | kWhileStale;
constexpr uint32_t kHandshake = kAlways | kNoScript | kNoAuth | kWhileBusy | kSentinel;
constexpr Family kFamily = Family::kConnection;

constexpr Command kCommands[] = {
    {.name = "ping",
     .run = Ping,
     .arity = -1,
     .flags = kFast | kWhileStale | kWhileSubscribed | kSentinel,
     .family = kFamily,
     .syntax = "[message]",
     .summary = "Answers PONG, or the message.",
     .differs = "It answers on a replica that has no primary."},
    {.name = "echo",
     .run = Echo,
     .arity = 2,
     .flags = kAlways,
     .family = kFamily,
     .syntax = "message",
     .summary = "Answers the message."},
    {.name = "select",
     .run = Select,
     .arity = 2,
     .flags = kAlways,
     .family = kFamily,
     .syntax = "index",
     .summary = "Chooses the connection's database."},
    {.name = "quit",
     .run = Quit,
     .arity = -1,
     .flags = kHandshake | kWhileSubscribed | kNotQueued,
     .family = kFamily,
     .summary = "Closes the connection."},
    {.name = "auth",
     .run = Auth,
     .arity = -2,
     .flags = kHandshake | kSecret,
     .family = kFamily,
     .syntax = "[username] password",
     .summary = "Authenticates the connection."},
    {.name = "hello",
     .run = Hello,
     .arity = -1,
     .flags = kHandshake | kSecret,
     .family = kFamily,
     .syntax = "[protover [AUTH username password] [SETNAME name]]",
     .summary = "Chooses the protocol, and describes the server.",
     .differs =
         "It names Redis and its version, which clients look for. INFO has `holdfast_version`."},
    {.name = "reset",
     .run = Reset,
     .arity = 1,
     .flags = kHandshake | kWhileSubscribed | kNotQueued,
     .family = kFamily,
     .summary = "Makes the connection as it was when new."},
};

}  // namespace

std::span<const Command> ConnectionCommands() { return kCommands; }

}  // namespace holdfast
