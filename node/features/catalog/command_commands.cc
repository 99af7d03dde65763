// COMMAND: the table, as clients read it.
#include <fmt/core.h>

#include "base/text/glob.h"
#include "node/command/arguments/fields.h"
#include "node/command/call.h"
#include "node/command/categories.h"
#include "node/command/client.h"
#include "node/command/command_table.h"

namespace holdfast {
namespace {

using Rows = std::vector<const Command*>;

Rows RowsOnThisPort(Call& call, bool with_subcommands) {
  Rows rows;
  for (const Command& command : call.commands().all()) {
    if (call.client().is_sentinel ? !command.Has(kSentinel | kSentinelOnly)
                                  : command.Has(kSentinelOnly) || command.request_name.empty())
      continue;
    if (with_subcommands || command.name.find('|') == std::string_view::npos)
      rows.push_back(&command);
  }
  return rows;
}

void WriteNames(Reply& reply, const std::vector<std::string_view>& names,
                std::string_view prefix = {}) {
  reply.Set(names.size());
  for (const std::string_view name : names) reply.Simple(fmt::format("{}{}", prefix, name));
}

std::vector<std::string_view> FlagNames(const Command& command) {
  constexpr std::pair<uint32_t, std::string_view> kNames[] = {
      {kWrite, "write"},          {kReadOnly, "readonly"}, {kGrows, "denyoom"},
      {kAdmin, "admin"},          {kNoScript, "noscript"}, {kBlocking, "blocking"},
      {kWhileLoading, "loading"}, {kWhileStale, "stale"},  {kFast, "fast"},
      {kNoAuth, "no_auth"},       {kNoMulti, "no_multi"},  {kWhileBusy, "allow_busy"},
  };
  std::vector<std::string_view> names;
  for (const auto& [flag, name] : kNames) {
    if (command.Has(flag)) names.push_back(name);
  }
  if (command.family == Family::kPubSub && command.run != nullptr && command.run != ListSubcommands)
    names.emplace_back("pubsub");
  if (command.keys.count_at != 0 || command.keys.find != nullptr) names.emplace_back("movablekeys");
  return names;
}

using Names = std::vector<std::string_view>;

Names AccessNames(KeyAccess access) {
  constexpr std::pair<KeyFlag, std::string_view> kNames[] = {
      {kKeyReadOnly, "RO"},   {kKeyReadWrite, "RW"},  {kKeyOverwrite, "OW"},
      {kKeyRemove, "RM"},     {kKeyAccess, "access"}, {kKeyUpdate, "update"},
      {kKeyInsert, "insert"}, {kKeyDelete, "delete"},
  };
  Names names;
  for (const auto& [flag, name] : kNames) {
    if (HasAny(access, flag)) names.push_back(name);
  }
  return names;
}

// One of a key spec's two steps: to find where the keys begin, and then the keys.
struct Step {
  std::string_view type = "unknown";
  std::vector<std::pair<std::string_view, int>> numbers = {};
  std::string_view keyword = {};
};

struct ShownKeySpec {
  Names flags;
  Step begin_search;
  Step find_keys;
};

Step Index(int index) { return {"index", {{"index", index}}}; }

Step Range(int last, int step = 1, int limit = 0) {
  return {"range", {{"lastkey", last}, {"keystep", step}, {"limit", limit}}};
}

ShownKeySpec Shown(const KeySearch& search) {
  Names flags = AccessNames(search.access);
  if (search.keyword.empty()) return {flags, {}, {}};
  // Looking backwards, a client may take a key for the keyword.
  if (search.from < 0) flags.emplace_back("incomplete");
  return {flags,
          {"keyword", {{"startfrom", search.from}}, search.keyword},
          Range(search.last, 1, search.limit)};
}

// Cluster clients route by sharded channels as they do by keys.
KeySpec RoutedBy(const Command& command) {
  if (!command.Has(kShardChannels)) return command.keys;
  return command.arity < 0 ? KeyRange(1, -1) : OneKey();
}

std::vector<ShownKeySpec> KeySpecsOf(const Command& command) {
  const KeySpec keys = RoutedBy(command);
  Names first = AccessNames(AccessOf(command, true));
  Names others = AccessNames(AccessOf(command, false));
  if (command.Has(kShardChannels)) first = others = {"not_key"};
  if (keys.access != nullptr) first.emplace_back("variable_flags");

  std::vector<ShownKeySpec> specs;
  const auto add_range = [&](const Names& flags, int from, int last) {
    specs.push_back({flags, Index(from), Range(last < 0 ? last : last - from, keys.step)});
  };
  const bool split = keys.last != keys.first && first != others;
  if (keys.first != 0) add_range(first, keys.first, split ? keys.first : keys.last);
  if (split) add_range(others, keys.first + keys.step, keys.last);
  if (keys.count_at != 0) {
    specs.push_back(
        {others,
         Index(keys.count_at),
         {"keynum", {{"keynumidx", 0}, {"firstkey", 1}, {"keystep", keys.count_step}}}});
  }
  for (const KeySearch& search : keys.searches) specs.push_back(Shown(search));
  return specs;
}

void WriteStep(Reply& reply, std::string_view name, const Step& step) {
  reply.Bulk(name);
  reply.Map(2);
  AddField(reply, "type", step.type);
  reply.Bulk("spec");
  reply.Map(!step.keyword.empty() + step.numbers.size());
  if (!step.keyword.empty()) AddField(reply, "keyword", step.keyword);
  for (const auto& [field, number] : step.numbers) {
    reply.Bulk(field);
    reply.Integer(number);
  }
}

void WriteKeySpecs(Reply& reply, const Command& command) {
  const std::vector<ShownKeySpec> specs = KeySpecsOf(command);
  reply.Set(specs.size());
  for (const ShownKeySpec& spec : specs) {
    reply.Map(3);
    reply.Bulk("flags");
    WriteNames(reply, spec.flags);
    WriteStep(reply, "begin_search", spec.begin_search);
    WriteStep(reply, "find_keys", spec.find_keys);
  }
}

void WriteInfo(Reply& reply, const CommandTable& table, const Command* command) {
  if (command == nullptr) return reply.Null();
  reply.Array(10);
  reply.Bulk(command->name);
  reply.Integer(command->arity);
  WriteNames(reply, FlagNames(*command));
  const KeySpec keys = RoutedBy(*command);
  reply.Integer(keys.first);
  reply.Integer(keys.last);
  reply.Integer(keys.first != 0 ? keys.step : 0);
  WriteNames(reply, CategoriesOf(*command), "@");
  reply.Set(0);
  WriteKeySpecs(reply, *command);
  const auto subcommands = table.SubcommandsOf(*command);
  reply.Set(subcommands.size());
  for (const Command& subcommand : subcommands) WriteInfo(reply, table, &subcommand);
}

void WriteDocs(Reply& reply, const CommandTable& table, const Command& command) {
  const auto subcommands = table.SubcommandsOf(command);
  reply.Bulk(command.name);
  reply.Map(2 + !command.syntax.empty() + !subcommands.empty());
  reply.Bulk("summary");
  reply.Bulk(command.summary.empty() ? "Has subcommands." : command.summary);
  reply.Bulk("group");
  reply.Bulk(NamesOf(command.family).group);
  if (!command.syntax.empty()) {
    // One argument that displays as the whole syntax, which is all that redis-cli's hints need.
    reply.Bulk("arguments");
    reply.Array(1);
    reply.Map(3);
    for (const std::string_view word : {"name", "arguments", "type", "string", "display_text"})
      reply.Bulk(word);
    reply.Bulk(command.syntax);
  }
  if (subcommands.empty()) return;
  reply.Bulk("subcommands");
  reply.Map(subcommands.size());
  for (const Command& subcommand : subcommands) WriteDocs(reply, table, subcommand);
}

// The rows that the arguments after the subcommand name, null for unknown ones, or else all.
Rows NamedRows(Call& call) {
  if (call.ArgCount() <= 2) return RowsOnThisPort(call, false);
  Rows rows;
  for (const std::string_view name : call.ArgsFrom(2))
    rows.push_back(call.commands().FindByRequestName(name));
  return rows;
}

// COMMAND, and COMMAND INFO [name ...]
Status Info(Call& call) {
  const Rows rows = NamedRows(call);
  call.reply().Array(rows.size());
  for (const Command* command : rows) WriteInfo(call.reply(), call.commands(), command);
  return Ok();
}

// COMMAND DOCS [name ...]
Status Docs(Call& call) {
  Rows rows = NamedRows(call);
  std::erase(rows, nullptr);
  call.reply().Map(rows.size());
  for (const Command* command : rows) WriteDocs(call.reply(), call.commands(), *command);
  return Ok();
}

Status Count(Call& call) { return call.ReplyInteger(RowsOnThisPort(call, false).size()); }

// COMMAND LIST [FILTERBY MODULE name | ACLCAT category | PATTERN pattern]
Status List(Call& call) {
  Rows rows = RowsOnThisPort(call, true);
  if (call.ArgCount() != 2) {
    if (call.ArgCount() != 5 || !call.ArgIs(2, "filterby")) return SyntaxError();
    if (!call.ArgIs(3, "module") && !call.ArgIs(3, "aclcat") && !call.ArgIs(3, "pattern"))
      return SyntaxError();
    std::erase_if(rows, [&](const Command* command) {
      if (call.ArgIs(3, "pattern")) return !GlobMatch(call.Arg(4), command->name, true);
      const auto categories = CategoriesOf(*command);
      return call.ArgIs(3, "module") ||
             std::none_of(categories.begin(), categories.end(),
                          [&](std::string_view name) { return call.ArgIs(4, name); });
    });
  }
  call.reply().Array(rows.size());
  for (const Command* command : rows) call.reply().Bulk(command->name);
  return Ok();
}

// COMMAND GETKEYS | GETKEYSANDFLAGS command [argument ...]
template <bool kWithFlags>
Status GetKeys(Call& call) {
  const Args args = call.ArgsFrom(2);
  const Command* command = call.commands().Resolve(args);
  if (command == nullptr) return Error("ERR Invalid command specified");
  if (!command->HasKeys()) return Error("ERR The command has no key arguments");
  if (!command->Accepts(args.size()))
    return Error("ERR Invalid number of arguments specified for command");
  KeyList keys;
  command->FindKeys(args, keys);
  if ((keys.positions.empty() || keys.miscounted) && !command->Has(kRunsScript)) {
    return Error("ERR Invalid arguments specified for command");
  }
  call.reply().Array(keys.positions.size());
  for (const uint32_t at : keys.positions) {
    if (kWithFlags) call.reply().Array(2);
    call.reply().Bulk(args[at]);
    if (!kWithFlags) continue;
    WriteNames(call.reply(), AccessNames(AccessOf(*command, args, at == keys.positions.front())));
  }
  return Ok();
}

constexpr uint32_t kFlags = kWhileLoading | kWhileStale | kSentinel;
constexpr Family kFamily = Family::kConnection;

constexpr Command kCommands[] = {
    {.name = "command",
     .run = Info,
     .arity = -1,
     .flags = kFlags,
     .family = kFamily,
     .summary = "Describes every command."},
    {.name = "command|info",
     .run = Info,
     .arity = -2,
     .flags = kFlags,
     .family = kFamily,
     .syntax = "[name ...]",
     .summary = "Describes commands.",
     .differs = "It gives no tips."},
    {.name = "command|docs",
     .run = Docs,
     .arity = -2,
     .flags = kFlags,
     .family = kFamily,
     .syntax = "[name ...]",
     .summary = "Gives the summaries of commands.",
     .differs = "The syntax comes as one argument's display text."},
    {.name = "command|count",
     .run = Count,
     .arity = 2,
     .flags = kFlags,
     .family = kFamily,
     .summary = "Counts the commands."},
    {.name = "command|list",
     .run = List,
     .arity = -2,
     .flags = kFlags,
     .family = kFamily,
     .syntax = "[FILTERBY MODULE name | ACLCAT category | PATTERN pattern]",
     .summary = "Names the commands."},
    {.name = "command|getkeys",
     .run = GetKeys<false>,
     .arity = -3,
     .flags = kFlags,
     .family = kFamily,
     .syntax = "command [argument ...]",
     .summary = "Picks the keys out of a request."},
    {.name = "command|getkeysandflags",
     .run = GetKeys<true>,
     .arity = -3,
     .flags = kFlags,
     .family = kFamily,
     .syntax = "command [argument ...]",
     .summary = "Picks the keys out of a request, with how each is used."},
};

}  // namespace

std::span<const Command> CommandCommands() { return kCommands; }

}  // namespace holdfast
