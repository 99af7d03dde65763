#include "node/command/command_table.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "node/command/call.h"
#include "node/logging/log.h"

namespace holdfast {

namespace {

constexpr size_t kQuotedBytes = 128;

std::string_view ParentOf(std::string_view name) { return name.substr(0, name.find('|')); }

std::pair<std::string_view, std::string_view> SortKeyOf(std::string_view name) {
  return {ParentOf(name), name};
}

}  // namespace

Status ListSubcommands(Call& call) {
  const CommandTable& table = call.commands();
  const Command& parent = *table.FindByName(ParentOf(call.command().name));
  const std::span<const Command> subcommands = table.SubcommandsOf(parent);
  Reply& reply = call.reply();
  reply.Array(1 + 2 * subcommands.size());
  reply.Simple(DisplayName(parent.name) +
               " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
  for (const Command& command : subcommands) {
    reply.Simple(fmt::format("{}{}{}", DisplayName(command.name.substr(parent.name.size() + 1)),
                             command.syntax.empty() ? "" : " ", command.syntax));
    reply.Simple(fmt::format("    {}", command.summary));
  }
  return Ok();
}

std::string DisplayName(std::string_view name) {
  std::string shown(name);
  for (char& c : shown)
    c = c == '|' ? ' ' : c >= 'a' && c <= 'z' ? static_cast<char>(c & ~0x20) : c;
  return shown;
}

CommandTable::CommandTable(std::vector<Command> rows, std::span<const RenamedCommand> renamed)
    : rows_(std::move(rows)) {
  AddParents();
  std::sort(rows_.begin(), rows_.end(), [](const Command& a, const Command& b) {
    return SortKeyOf(a.name) < SortKeyOf(b.name);
  });

  subcommand_counts_.resize(rows_.size());
  uint32_t parent = 0;
  for (uint32_t id = 0; id < rows_.size(); ++id) {
    Command& row = rows_[id];
    INVARIANT(id == 0 || row.name != rows_[id - 1].name);
    row.id = id;
    row.one_key = row.keys.first == 1 && row.keys.last == 1 && row.keys.count_at == 0 &&
                  row.keys.find == nullptr && !row.Has(kAllShards);
    row.quick = row.quick || (row.Has(kFast) && !row.Has(kBlocking));
    if (!row.Has(kNotBuilt)) row.request_name = ParentOf(row.name);
    if (ParentOf(row.name) != row.name) {
      ++subcommand_counts_[parent];
    } else {
      parent = id;
    }
  }
  FillBuckets();
  for (const RenamedCommand& line : renamed) (void)Rename(line.from, line.to);
}

void CommandTable::Bind(std::span<const Command> rows, void* state, const std::type_info& type) {
  for (const Command& bound : rows) {
    const Command* found = FindByName(bound.name);
    INVARIANT(found != nullptr);
    rows_[found->id].state = state;
    rows_[found->id].state_type = &type;
  }
}

void CommandTable::FillBuckets() {
  buckets_.assign(kBuckets, nullptr);
  for (const Command& row : rows_) {
    if (row.request_name.empty() || ParentOf(row.name) != row.name) continue;
    longest_name_ = std::max(longest_name_, row.request_name.size());
    size_t bucket = BucketOf(row.request_name);
    while (buckets_[bucket] != nullptr) bucket = (bucket + 1) % kBuckets;
    buckets_[bucket] = &row;
  }
}

Status CommandTable::Rename(std::string_view from, std::string_view to) {
  if (ParentOf(from) != from) {
    return Error("a subcommand cannot be renamed; deny it with an ACL rule");
  }
  const Command* command = FindTopLevel(from);
  if (command == nullptr) {
    const Command* row = FindByName(from);
    if (row != nullptr && row->Has(kNotBuilt)) return Ok();
    return Error(fmt::format("there is no command {}{}", Quoted(from),
                             row != nullptr ? " any more: an earlier line renames it" : ""));
  }
  // The new name is often a secret.
  if (const Command* other = FindTopLevel(to); other != nullptr && other != command) {
    return Error(fmt::format("the new name for {} is that of another command", Quoted(from)));
  }
  const std::string& name = made_names_.emplace_back(absl::AsciiStrToLower(std::string(to)));
  for (Command& row : std::span(rows_).subspan(command->id, 1 + subcommand_counts_[command->id])) {
    row.request_name = name;
  }
  FillBuckets();
  return Ok();
}

void CommandTable::AddParents() {
  constexpr uint32_t kPorts = kSentinel | kSentinelOnly;
  std::map<std::string_view, Command> parents;
  for (const Command& row : rows_) {
    if (const std::string_view name = ParentOf(row.name); name != row.name) {
      Command& parent = parents[name];
      parent = {.name = name,
                .arity = -2,
                .flags = parent.flags | (row.flags & kPorts),
                .family = row.family};
    }
  }
  const auto add_unless_defined = [&](const Command& added) {
    if (std::none_of(rows_.begin(), rows_.end(),
                     [&](const Command& row) { return row.name == added.name; })) {
      rows_.push_back(added);
    }
  };
  for (const auto& [name, parent] : parents) {
    add_unless_defined(parent);
    add_unless_defined({.name = made_names_.emplace_back(fmt::format("{}|help", name)),
                        .run = ListSubcommands,
                        .arity = 2,
                        .flags = parent.flags | kWhileLoading | kWhileStale,
                        .family = parent.family,
                        .summary = "Lists the subcommands."});
  }
}

const Command* CommandTable::FindSubcommand(const Command& parent, std::string_view name) const {
  for (const Command& command : SubcommandsOf(parent)) {
    if (IsWord(name, command.name.substr(parent.name.size() + 1))) return &command;
  }
  return nullptr;
}

const Command* CommandTable::FindForSentinel(Args args) const {
  const Command* own = ResolveOwnName(args);
  const bool kept = own != nullptr && own->Has(kSentinel | kSentinelOnly) && !own->Has(kAdmin);
  return kept && own->Accepts(args.size()) ? own : Find(args);
}

const Command* CommandTable::ResolveOwnName(Args args) const {
  return ParentOf(args[0]) == args[0] ? Descend(FindByName(args[0]), args) : nullptr;
}

const Command* CommandTable::FindByName(std::string_view name) const {
  const std::string lower = absl::AsciiStrToLower(std::string(name));
  const auto found = std::ranges::lower_bound(
      rows_, SortKeyOf(lower), {}, [](const Command& row) { return SortKeyOf(row.name); });
  return found != rows_.end() && found->name == lower ? &*found : nullptr;
}

const Command* CommandTable::FindByRequestName(std::string_view name) const {
  const std::string_view top = ParentOf(name);
  const Command* command = FindTopLevel(top);
  if (command == nullptr || top == name) return command;
  return FindSubcommand(*command, name.substr(top.size() + 1));
}

Status CommandTable::WhyNotFound(Args args) const {
  // As C would print it.
  const auto quoted = [](std::string_view word, size_t limit) {
    return word.substr(0, std::min(limit, word.find('\0')));
  };
  if (const Command* command = Resolve(args)) return WrongArity(command->name);
  if (const Command* parent = FindTopLevel(args[0])) {
    return Error(fmt::format("ERR unknown subcommand '{}'. Try {} HELP.",
                             quoted(args[1], kQuotedBytes), DisplayName(parent->request_name)));
  }
  std::string first_args;
  for (size_t i = 1; i < args.size() && first_args.size() < kQuotedBytes; ++i) {
    first_args += fmt::format("'{}' ", quoted(args[i], kQuotedBytes - first_args.size()));
  }
  return Error(fmt::format("ERR unknown command '{}'{}{}", quoted(args[0], kQuotedBytes),
                           args.size() > 1 ? ", with args beginning with: " : "", first_args));
}

}  // namespace holdfast
