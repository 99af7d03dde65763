#include <fmt/core.h>

#include <optional>

#include "base/clock.h"
#include "node/command/call.h"
#include "node/command/client.h"
#include "node/command/client_list.h"
#include "node/command/client_registry.h"
#include "node/command/dispatcher.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "node/features/acl/acl.h"
#include "node/features/connection/labels.h"

namespace holdfast {
namespace {

using Filter = std::function<bool(const Client&)>;

ClientRegistry& ClientsOf(const Call& call) { return call.client().dispatcher.clients(); }

Result<Filter> TypeFilter(std::string_view type) {
  if (IsWord(type, "normal") || IsWord(type, "pubsub")) {
    return Filter([subscribed = IsWord(type, "pubsub")](const Client& client) {
      return client.subscriptions.any() == subscribed;
    });
  }
  // Other nodes are not clients.
  if (IsWord(type, "master") || IsWord(type, "slave") || IsWord(type, "replica")) {
    return Filter([](const Client&) { return false; });
  }
  return Error(fmt::format("ERR Unknown client type '{}'", type));
}

// The Sentinel port is a server of its own to its clients.
std::vector<std::shared_ptr<Client>> ClientsOnSamePort(Call& call) {
  auto clients = ClientsOf(call).All();
  std::erase_if(clients, [&](const auto& client) {
    return client->is_sentinel != call.client().is_sentinel;
  });
  return clients;
}

Status ReplyText(Call& call, std::string_view text) {
  call.reply().Verbatim(text);
  return Ok();
}

// CLIENT LIST [TYPE type | ID id [id ...]]
Status List(Call& call) {
  std::string text;
  if (call.ArgCount() > 3 && call.ArgIs(2, "id")) {
    for (size_t at = 3; at < call.ArgCount(); ++at) {
      TRY(const int64_t id, call.Integer(at, "ERR Invalid client ID"));
      if (const auto client = ClientsOf(call).Find(id)) text += DescribeClient(*client);
    }
    return ReplyText(call, text);
  }
  Filter wanted;
  if (call.ArgCount() == 4 && call.ArgIs(2, "type")) {
    TRY(wanted, TypeFilter(call.Arg(3)));
  } else if (call.ArgCount() != 2) {
    return SyntaxError();
  }
  for (const auto& client : ClientsOnSamePort(call)) {
    if (!wanted || wanted(*client)) text += DescribeClient(*client);
  }
  return ReplyText(call, text);
}

Result<Filter> KillFilter(Call& call, size_t at) {
  const std::string_view value = call.Arg(at + 1);
  if (call.ArgIs(at, "type")) return TypeFilter(value);
  if (call.ArgIs(at, "addr"))
    return Filter([value](const Client& c) { return c.endpoints.remote == value; });
  if (call.ArgIs(at, "laddr"))
    return Filter([value](const Client& c) { return c.endpoints.local == value; });
  if (call.ArgIs(at, "user")) {
    if (!call.state<Acl>().users().contains(value))
      return Error(fmt::format("ERR No such user '{}'", value));
    return Filter([value](const Client& c) { return c.labels().user == value; });
  }
  if (call.ArgIs(at, "id")) {
    TRY(const uint64_t id,
        call.IntegerIn(at + 1, 1, INT64_MAX, "ERR client-id should be greater than 0"));
    return Filter([id](const Client& c) { return c.id == id; });
  }
  if (!call.ArgIs(at, "maxage")) return SyntaxError();
  TRY(const int64_t age, call.Integer(at + 1, "ERR maxage is not an integer or out of range"));
  if (age <= 0) return Error("ERR maxage should be greater than 0");
  return Filter(
      [age, now = MonotonicMs()](const Client& c) { return (now - c.created_ms) / 1000 >= age; });
}

// CLIENT KILL address | filter value [filter value ...]
Status Kill(Call& call) {
  const bool old_form = call.ArgCount() == 3;
  bool skip_me = !old_form;
  std::vector<Filter> filters;
  if (old_form)
    filters.emplace_back([&](const Client& c) { return c.endpoints.remote == call.Arg(2); });
  for (size_t at = 2; !old_form && at < call.ArgCount(); at += 2) {
    if (at + 1 == call.ArgCount()) return SyntaxError();
    if (!call.ArgIs(at, "skipme")) {
      TRY(filters.emplace_back(), KillFilter(call, at));
    } else if (skip_me = call.ArgIs(at + 1, "yes"); !skip_me && !call.ArgIs(at + 1, "no")) {
      return SyntaxError();
    }
  }
  size_t killed = 0;
  for (const auto& client : ClientsOnSamePort(call)) {
    const bool me = client.get() == &call.client();
    if ((me && skip_me) ||
        !std::all_of(filters.begin(), filters.end(), [&](const Filter& f) { return f(*client); })) {
      continue;
    }
    ++killed;
    ClientsOf(call).Remove(*client);
    if (me) {
      client->close_after_reply = true;
    } else {
      client->Kill();
    }
  }
  if (!old_form) return call.ReplyInteger(killed);
  return killed != 0 ? call.ReplyOk() : Error("ERR No such client");
}

// CLIENT UNBLOCK id [TIMEOUT | ERROR]
Status Unblock(Call& call) {
  if (call.ArgCount() > 4) return SubcommandSyntaxError(call.command().name, call.Arg(1));
  const bool with_error = call.ArgCount() == 4 && call.ArgIs(3, "error");
  if (call.ArgCount() == 4 && !with_error && !call.ArgIs(3, "timeout")) {
    return Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
  }
  TRY(const int64_t id, call.Integer(2));
  const std::shared_ptr<Client> client = ClientsOf(call).Find(id);
  const Status error = with_error ? Error("UNBLOCKED client unblocked via CLIENT UNBLOCK") : Ok();
  return call.ReplyInteger(client != nullptr && client->Unblock(error));
}

// CLIENT PAUSE timeout [WRITE | ALL]
Status Pause(Call& call) {
  if (call.ArgCount() > 4) return SubcommandSyntaxError(call.command().name, call.Arg(1));
  const bool all = call.ArgCount() == 3 || call.ArgIs(3, "all");
  if (!all && !call.ArgIs(3, "write")) return Error("ERR CLIENT PAUSE mode must be WRITE or ALL");
  TRY(const int64_t ms, call.Integer(2, "ERR timeout is not an integer or out of range"));
  if (ms < 0) return Error("ERR timeout is negative");
  if (ms > INT64_MAX - call.now_ms()) return Error("ERR timeout is out of range");
  if (ms != 0) call.work().engine().admission().PauseClients(MonotonicMs() + ms, all);
  return call.ReplyOk();
}

Status Unpause(Call& call) {
  call.work().engine().admission().EndClientPauseIfDue(INT64_MAX);
  return call.ReplyOk();
}

Status Id(Call& call) { return call.ReplyInteger(call.client().id); }

Status Info(Call& call) { return ReplyText(call, DescribeClient(call.client())); }

Status GetName(Call& call) {
  const std::string name = call.client().labels().name;
  return name.empty() ? call.ReplyNull() : call.ReplyBulk(name);
}

Status SetLabel(Call& call, std::string ClientLabels::*label, std::string_view what) {
  const std::string_view value = call.Arg(call.ArgCount() - 1);
  TRY(CheckLabel(value, what));
  call.client().ChangeLabels([&](ClientLabels& labels) { labels.*label = value; });
  return call.ReplyOk();
}

Status SetName(Call& call) { return SetLabel(call, &ClientLabels::name, "Client names"); }

// CLIENT SETINFO LIB-NAME name | LIB-VER version
Status SetInfo(Call& call) {
  if (call.ArgIs(2, "lib-name")) return SetLabel(call, &ClientLabels::library, call.Arg(2));
  if (call.ArgIs(2, "lib-ver")) return SetLabel(call, &ClientLabels::library_version, call.Arg(2));
  return Error(fmt::format("ERR Unrecognized option '{}'", call.Arg(2)));
}

// CLIENT REPLY ON | OFF | SKIP
Status SetReplies(Call& call) {
  using enum Client::Replies;
  Client::Replies& replies = call.client().replies;
  if (call.ArgIs(2, "on") || call.ArgIs(2, "off")) {
    replies = call.ArgIs(2, "on") ? kOn : kOff;
  } else if (!call.ArgIs(2, "skip")) {
    return SyntaxError();
  } else if (replies != kOff) {
    replies = kSkipNext;
  }
  return call.ReplyOk();
}

template <Relaxed<bool> Client::*kFlag>
Status Switch(Call& call) {
  if (!call.ArgIs(2, "on") && !call.ArgIs(2, "off")) return SyntaxError();
  call.client().*kFlag = call.ArgIs(2, "on");
  return call.ReplyOk();
}

constexpr uint32_t kOwn = kNoScript | kWhileLoading | kWhileStale | kSentinel;
constexpr uint32_t kOthers = kOwn | kAdmin | kDangerous;
constexpr Family kFamily = Family::kConnection;

constexpr Command kCommands[] = {
    {.name = "client|id",
     .run = Id,
     .arity = 2,
     .flags = kOwn,
     .family = kFamily,
     .summary = "Gives the connection's ID."},
    {.name = "client|info",
     .run = Info,
     .arity = 2,
     .flags = kOwn,
     .family = kFamily,
     .summary = "Describes the connection."},
    {.name = "client|getname",
     .run = GetName,
     .arity = 2,
     .flags = kOwn,
     .family = kFamily,
     .summary = "Gives the connection's name."},
    {.name = "client|setname",
     .run = SetName,
     .arity = 3,
     .flags = kOwn,
     .family = kFamily,
     .syntax = "name",
     .summary = "Names the connection."},
    {.name = "client|setinfo",
     .run = SetInfo,
     .arity = 4,
     .flags = kOwn,
     .family = kFamily,
     .syntax = "LIB-NAME name | LIB-VER version",
     .summary = "Says which library the client is."},
    {.name = "client|reply",
     .run = SetReplies,
     .arity = 3,
     .flags = kOwn | kNoMulti,
     .family = kFamily,
     .syntax = "ON | OFF | SKIP",
     .summary = "Turns replies on or off.",
     .differs = "It is refused inside MULTI."},
    {.name = "client|no-touch",
     .run = Switch<&Client::no_touch>,
     .arity = 3,
     .flags = kOwn,
     .family = kFamily,
     .syntax = "ON | OFF",
     .summary = "Keeps the connection's commands from counting as uses of keys."},
    {.name = "client|no-evict",
     .run = Switch<&Client::no_evict>,
     .arity = 3,
     .flags = kOthers,
     .family = kFamily,
     .syntax = "ON | OFF",
     .summary = "Exempts the connection from `maxmemory-clients`."},
    {.name = "client|list",
     .run = List,
     .arity = -2,
     .flags = kOthers,
     .family = kFamily,
     .syntax = "[TYPE type | ID id [id ...]]",
     .summary = "Describes the connections.",
     .differs = "Other nodes are not among them."},
    {.name = "client|kill",
     .run = Kill,
     .arity = -3,
     .flags = kOthers,
     .family = kFamily,
     .syntax = "address | [ID id] [TYPE type] [USER name] [ADDR address] [LADDR address] [MAXAGE "
               "seconds] [SKIPME YES | NO]",
     .summary = "Closes connections."},
    {.name = "client|unblock",
     .run = Unblock,
     .arity = -3,
     .flags = kOthers & ~kSentinel,
     .family = kFamily,
     .syntax = "id [TIMEOUT | ERROR]",
     .summary = "Ends a client's wait for keys."},
    {.name = "client|pause",
     .run = Pause,
     .arity = -3,
     .flags = kOthers & ~kSentinel,
     .family = kFamily,
     .syntax = "milliseconds [WRITE | ALL]",
     .summary = "Holds back writes, or all commands, for a time."},
    {.name = "client|unpause",
     .run = Unpause,
     .arity = 2,
     .flags = kOthers & ~kSentinel,
     .family = kFamily,
     .summary = "Ends a pause."},
};

}  // namespace

std::span<const Command> ClientCommands() { return kCommands; }

}  // namespace holdfast
