#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <openssl/rand.h>

#include <algorithm>

#include "node/command/arguments/fields.h"
#include "node/command/call.h"
#include "node/command/categories.h"
#include "node/command/command_table.h"
#include "node/features/acl/acl.h"
#include "node/features/acl/login.h"
#include "node/features/acl/user.h"

namespace holdfast {
namespace {

template <typename Texts>
Status ReplyTexts(Call& call, const Texts& texts) {
  call.reply().Array(texts.size());
  for (const auto& text : texts) call.reply().Bulk(text);
  return Ok();
}

void AddSelector(Reply& reply, const Selector& selector) {
  AddField(reply, "commands", selector.Commands());
  AddField(reply, "keys", selector.Keys());
  AddField(reply, "channels", selector.Channels());
}

// ACL GETUSER name
Status GetUser(Call& call) {
  const std::shared_ptr<const User> user = call.state<Acl>().users()[std::string(call.Arg(2))];
  if (user == nullptr) return call.ReplyNull();
  Reply& reply = call.reply();
  reply.Map(6);
  reply.Bulk("flags");
  reply.Set(user->Flags().size());
  for (const std::string_view flag : user->Flags()) reply.Bulk(flag);
  reply.Bulk("passwords");
  TRY(ReplyTexts(call, user->password_hashes));
  AddSelector(reply, user->selectors.front());
  reply.Bulk("selectors");
  reply.Array(user->selectors.size() - 1);
  for (size_t i = 1; i < user->selectors.size(); ++i) {
    reply.Map(3);
    AddSelector(reply, user->selectors[i]);
  }
  return Ok();
}

template <bool kWithRules>
Status ListUsers(Call& call) {
  std::vector<std::string> lines;
  for (const auto& [name, user] : call.state<Acl>().users()) {
    lines.push_back(kWithRules ? fmt::format("user {} {}", name, user->Describe()) : name);
  }
  return ReplyTexts(call, lines);
}

Status WhoAmI(Call& call) { return call.ReplyBulk(UserOf(call.client()).name); }

// ACL CAT [category]
Status Categories(Call& call) {
  if (call.ArgCount() > 3) return SubcommandSyntaxError(call.command().name, call.Arg(1));
  if (call.ArgCount() == 2) return ReplyTexts(call, CategoryNames());
  const auto asked = [&](std::string_view category) { return call.ArgIs(2, category); };
  if (std::ranges::none_of(CategoryNames(), asked)) {
    return Error(fmt::format("ERR Unknown category '{}'", call.Arg(2).substr(0, 128)));
  }
  std::vector<std::string_view> names;
  for (const Command& command : call.commands().all()) {
    if (command.Has(kNotBuilt)) continue;
    if (std::ranges::any_of(CategoriesOf(command), asked)) names.push_back(command.name);
  }
  return ReplyTexts(call, names);
}

// ACL GENPASS [bits]
Status GeneratePassword(Call& call) {
  if (call.ArgCount() > 3) return SubcommandSyntaxError(call.command().name, call.Arg(1));
  int64_t bits = 256;
  if (call.ArgCount() == 3) {
    TRY(bits, call.Integer(2));
  }
  if (bits <= 0 || bits > 4096) {
    return Error(
        "ERR ACL GENPASS argument must be the number of bits for the output password, a positive "
        "number up to 4096");
  }
  std::string bytes((bits + 7) / 8, '\0');
  INVARIANT(RAND_bytes(reinterpret_cast<uint8_t*>(bytes.data()), static_cast<int>(bytes.size())) ==
            1);
  return call.ReplyBulk(absl::BytesToHexString(bytes).substr(0, (bits + 3) / 4));
}

// ACL DRYRUN name command [argument ...]
Status DryRun(Call& call) {
  const std::shared_ptr<const User> user = call.state<Acl>().users()[std::string(call.Arg(2))];
  if (user == nullptr) return Error(fmt::format("ERR User '{}' not found", call.Arg(2)));
  const Args args = call.ArgsFrom(3);
  const CommandTable& table = call.commands();
  const Command* own = table.ResolveOwnName(args);
  const Command* command = table.Resolve(args);
  if (command == nullptr && own != nullptr && own->Has(kNotBuilt)) command = own;
  if (command == nullptr) return Error(fmt::format("ERR Command '{}' not found", args[0]));
  if (!command->Accepts(args.size())) return WrongArity(command->name);
  const std::optional<Denial> denial = user->Check(*command, args);
  return denial ? call.ReplyBulk(DescribeDenial(*denial, *user, *command, args, true))
                : call.ReplyOk();
}

// ACL LOG [count | RESET]
Status Log(Call& call) {
  if (call.ArgCount() > 3) return SubcommandSyntaxError(call.command().name, call.Arg(1));
  AclLog& log = call.state<Acl>().log();
  int64_t count = 10;
  if (call.ArgCount() == 3 && call.ArgIs(2, "reset")) {
    log.Clear();
    return call.ReplyOk();
  }
  if (call.ArgCount() == 3) {
    TRY(count, call.Integer(2));
  }
  const auto entries = log.Entries(std::max<int64_t>(count, 0));
  Reply& reply = call.reply();
  const auto add_number = [&](std::string_view name, auto number) {
    reply.Bulk(name);
    reply.Integer(static_cast<int64_t>(number));
  };
  reply.Array(entries.size());
  for (const AclLog::Entry& entry : entries) {
    reply.Map(10);
    add_number("count", entry.count);
    AddField(reply, "reason", entry.reason);
    AddField(reply, "context", entry.context);
    AddField(reply, "object", entry.object);
    AddField(reply, "username", entry.user);
    reply.Bulk("age-seconds");
    reply.Double(static_cast<double>(call.now_ms() - entry.updated_ms) / 1000);
    AddField(reply, "client-info", entry.client);
    add_number("entry-id", entry.id);
    add_number("timestamp-created", entry.created_ms);
    add_number("timestamp-last-updated", entry.updated_ms);
  }
  return Ok();
}

constexpr uint32_t kAnyone = kNoScript | kWhileLoading | kWhileStale | kSentinel;
constexpr uint32_t kOperator = (kAnyone & ~kSentinel) | kAdmin | kDangerous;

constexpr Command kCommands[] = {
    {.name = "acl|getuser",
     .run = GetUser,
     .arity = 3,
     .flags = kOperator,
     .syntax = "name",
     .summary = "Describes a user."},
    {.name = "acl|list",
     .run = ListUsers<true>,
     .arity = 2,
     .flags = kOperator,
     .summary = "Gives every user's rules."},
    {.name = "acl|users",
     .run = ListUsers<false>,
     .arity = 2,
     .flags = kOperator,
     .summary = "Names the users."},
    {.name = "acl|whoami",
     .run = WhoAmI,
     .arity = 2,
     .flags = kAnyone,
     .summary = "Names the connection's user."},
    {.name = "acl|cat",
     .run = Categories,
     .arity = -2,
     .flags = kAnyone,
     .syntax = "[category]",
     .summary = "Names the categories, or the commands in one."},
    {.name = "acl|genpass",
     .run = GeneratePassword,
     .arity = -2,
     .flags = kAnyone,
     .syntax = "[bits]",
     .summary = "Makes a random password."},
    {.name = "acl|dryrun",
     .run = DryRun,
     .arity = -4,
     .flags = kOperator,
     .syntax = "name command [argument ...]",
     .summary = "Says whether a user may run a command."},
    {.name = "acl|log",
     .run = Log,
     .arity = -2,
     .flags = kOperator,
     .syntax = "[count | RESET]",
     .summary = "Gives the latest refusals."},
};

}  // namespace

std::span<const Command> AclCommands() { return kCommands; }

}  // namespace holdfast
