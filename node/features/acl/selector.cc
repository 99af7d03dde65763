#include "node/features/acl/selector.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text/glob.h"
#include "node/command/categories.h"
#include "node/command/command_table.h"

namespace holdfast {
namespace {

Status BadSyntax() { return Error("Syntax error"); }
Status UnknownName() { return Error("Unknown command or category name in ACL"); }

Status AfterStar(std::string_view what, std::string_view list) {
  return Error(
      fmt::format("Adding a pattern after the * pattern (or the 'all{0}' flag) is not valid and "
                  "does not have any "
                  "effect. Try 'reset{0}' to start with an empty list of {1}",
                  what, list));
}

std::string Lower(std::string_view text) { return absl::AsciiStrToLower(std::string(text)); }

// A rule is one word of one line, in ACL LIST and in files.
bool IsOneWord(std::string_view text) {
  return std::none_of(text.begin(), text.end(),
                      [](char c) { return c == '\0' || absl::ascii_isspace(c); });
}

// The arguments from 1 up to this one are channels, or patterns of them.
size_t ChannelsEnd(const Command& command, Args args) {
  switch (command.channels) {
    case Channels::kPublishes:
      return 2;
    case Channels::kSubscribes:
    case Channels::kSubscribesToPatterns:
      return args.size();
    case Channels::kNone:
    case Channels::kUnsubscribes:
      break;
  }
  return 1;
}

bool TakesPatterns(const Command& command) {
  return command.channels == Channels::kSubscribesToPatterns;
}

}  // namespace

Selector::Selector(const CommandTable& table, bool all_channels)
    : table_(&table), commands_(table.size()) {
  if (all_channels) channels_ = {"*"};
}

Status Selector::Apply(std::string_view rule) {
  if (rule.empty() || !IsOneWord(rule)) return BadSyntax();
  // Valkey writes this for a user who may select any database, as all may here.
  if (IsWord(rule, "alldbs")) return Ok();
  if (IsWord(rule, "allkeys")) return ApplyToKeys("~*");
  if (IsWord(rule, "allchannels")) return ApplyToChannels("*");
  if (IsWord(rule, "allcommands")) return ApplyToCommands(true, "@all");
  if (IsWord(rule, "nocommands")) return ApplyToCommands(false, "@all");
  if (rule[0] == '~' || rule[0] == '%') return ApplyToKeys(rule);
  if (rule[0] == '&') return ApplyToChannels(rule.substr(1));
  if (rule[0] == '+' || rule[0] == '-')
    return ApplyToCommands(rule[0] == '+', Lower(rule.substr(1)));
  if (IsWord(rule, "resetkeys")) {
    keys_.clear();
    all_keys_ = false;
  } else if (IsWord(rule, "resetchannels")) {
    channels_.clear();
  } else {
    return BadSyntax();
  }
  return Ok();
}

Status Selector::ApplyToKeys(std::string_view rule) {
  if (rule == "~*") {
    keys_.clear();
    all_keys_ = true;
  } else if (all_keys_) {
    return AfterStar("keys", "patterns");
  }
  const size_t tilde = std::min(rule.find('~'), rule.size());
  const std::string modes = tilde == 0 ? "rw" : Lower(rule.substr(1, tilde - 1));
  if (modes != "r" && modes != "w" && modes != "rw" && modes != "wr") return BadSyntax();
  const KeyPattern added{std::string(rule.substr(std::min(tilde + 1, rule.size()))), modes != "w",
                         modes != "r"};
  for (KeyPattern& pattern : keys_) {
    if (pattern.glob != added.glob) continue;
    pattern.reads = pattern.reads || added.reads;
    pattern.writes = pattern.writes || added.writes;
    return Ok();
  }
  keys_.push_back(added);
  return Ok();
}

Status Selector::ApplyToChannels(std::string_view glob) {
  if (glob == "*") channels_.clear();
  if (channels_.size() == 1 && channels_.front() == "*") return AfterStar("channels", "channels");
  if (std::find(channels_.begin(), channels_.end(), glob) == channels_.end())
    channels_.emplace_back(glob);
  return Ok();
}

void Selector::SetCommand(const Command& command, bool allow) {
  commands_[command.id] = allow;
  const std::string prefix = fmt::format("{}|", command.name);
  std::erase_if(first_arguments_,
                [&](const std::string& name) { return name.starts_with(prefix); });
}

Status Selector::ApplyToCommands(bool allow, const std::string& name) {
  if (name == "@all") {
    for (const Command& command : table_->all()) SetCommand(command, allow);
    from_all_commands_ = allow;
    command_rules_.clear();
    return Ok();
  }
  if (name.starts_with('@')) {
    const std::string_view category = std::string_view(name).substr(1);
    if (std::ranges::count(CategoryNames(), category) == 0) return UnknownName();
    for (const Command& command : table_->all()) {
      if (std::ranges::count(CategoriesOf(command), category) != 0) SetCommand(command, allow);
    }
  } else if (const Command* command = table_->FindByName(name)) {
    SetCommand(*command, allow);
    for (const Command& subcommand : table_->SubcommandsOf(*command)) SetCommand(subcommand, allow);
  } else if (!IsModuleCommand(name)) {
    TRY(allow ? AllowFirstArgument(name) : UnknownName());
  }
  // Earlier rules for the same name, or for its subcommands, no longer have any effect.
  std::erase_if(command_rules_, [&](const std::string& rule) {
    return rule.substr(1) == name || rule.substr(1).starts_with(name + "|");
  });
  command_rules_.push_back((allow ? "+" : "-") + name);
  return Ok();
}

Status Selector::AllowFirstArgument(const std::string& name) {
  const Command* command = table_->FindByName(std::string_view(name).substr(0, name.rfind('|')));
  if (command == nullptr) return UnknownName();
  if (command->name.find('|') != std::string_view::npos) {
    return Error("Allowing first-arg of a subcommand is not supported");
  }
  if (name.ends_with('|')) return BadSyntax();
  if (!table_->SubcommandsOf(*command).empty()) return UnknownName();
  first_arguments_.insert(name);
  return Ok();
}

bool Selector::AllowsAll() const {
  const auto allowed = [&](const Command& row) { return commands_[row.id] || row.Has(kNotBuilt); };
  return AllowsEveryKey(KeyAccess::kReadsAndWrites) && AllowsChannel("*", true) &&
         std::ranges::all_of(table_->all(), allowed);
}

bool Selector::AllowsCommand(const Command& command, Args args) const {
  return commands_[command.id] || command.Has(kNoAuth) ||
         (args.size() > 1 && !first_arguments_.empty() &&
          first_arguments_.contains(fmt::format("{}|{}", command.name, Lower(args[1]))));
}

bool Selector::KeyPattern::Grants(KeyAccess access) const {
  return (reads || !HasAny(access, kKeyAccess)) &&
         (writes || !HasAny(access, kKeyUpdate | kKeyInsert | kKeyDelete));
}

bool Selector::AllowsKey(std::string_view key, KeyAccess access) const {
  return std::any_of(keys_.begin(), keys_.end(), [&](const KeyPattern& pattern) {
    return pattern.Grants(access) && (pattern.glob == "*" || GlobMatch(pattern.glob, key));
  });
}

bool Selector::AllowsEveryKey(KeyAccess access) const {
  return std::any_of(keys_.begin(), keys_.end(), [&](const KeyPattern& pattern) {
    return pattern.Grants(access) && pattern.glob == "*";
  });
}

bool Selector::AllowsChannel(std::string_view name, bool is_pattern) const {
  return std::any_of(channels_.begin(), channels_.end(), [&](const std::string& glob) {
    return glob == "*" || (is_pattern ? glob == name : GlobMatch(glob, name));
  });
}

std::optional<Denial> Selector::Check(const Command& command, Args args) const {
  if (!AllowsCommand(command, args)) return Denial{};
  if (command.HasKeys()) {
    KeyList keys;
    command.FindKeys(args, keys);
    if (keys.miscounted) return std::nullopt;
    for (const uint32_t at : keys.positions) {
      const KeyAccess access = AccessOf(command, args, at == keys.positions.front());
      if (!AllowsKey(args[at], access)) return Denial{Denial::Kind::kKey, at};
    }
  }
  for (size_t at = 1, end = ChannelsEnd(command, args); at < end; ++at) {
    if (!AllowsChannel(args[at], TakesPatterns(command))) return Denial{Denial::Kind::kChannel, at};
  }
  return std::nullopt;
}

std::string Selector::Commands() const {
  std::string text = from_all_commands_ ? "+@all" : "-@all";
  for (const std::string& rule : command_rules_) text += " " + rule;
  return text;
}

std::string Selector::Keys() const {
  return absl::StrJoin(keys_, " ", [&](std::string* out, const KeyPattern& pattern) {
    // Among other patterns, `~*` would not be read back as it was.
    const bool plain =
        pattern.reads && pattern.writes && (pattern.glob != "*" || keys_.size() == 1);
    if (!plain) *out += fmt::format("%{}{}", pattern.reads ? "R" : "", pattern.writes ? "W" : "");
    *out += "~" + pattern.glob;
  });
}

std::string Selector::Channels() const {
  return absl::StrJoin(channels_, " ",
                       [](std::string* out, const std::string& glob) { *out += "&" + glob; });
}

std::string Selector::Describe() const {
  std::vector<std::string> parts = {Keys(), AllowsChannel("*", true) ? "" : "resetchannels",
                                    Channels(), Commands()};
  std::erase(parts, "");
  return absl::StrJoin(parts, " ");
}

}  // namespace holdfast
