#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "node/command/command.h"

namespace holdfast {

class CommandTable;

// What a request was refused for. A later kind says more, and so does a later argument.
struct Denial {
  enum class Kind : uint8_t { kCommand, kKey, kChannel };

  Kind kind = Kind::kCommand;
  size_t at = 0;  // The key or channel among the arguments.

  auto operator<=>(const Denial&) const = default;
};

// One set of commands, keys and channels. A request has to fit one selector entirely. A value.
class Selector {
 public:
  Selector(const CommandTable& table, bool all_channels);

  // One of Redis's rules for commands, keys or channels. An error has no code.
  Status Apply(std::string_view rule);

  // Whether it refuses no request that can run.
  bool AllowsAll() const;
  std::optional<Denial> Check(const Command& command, Args args) const;
  bool AllowsKey(std::string_view key, KeyAccess access) const;
  bool AllowsEveryKey(KeyAccess access) const;
  // A subscription to a pattern needs that very pattern.
  bool AllowsChannel(std::string_view name, bool is_pattern) const;

  // As rules.
  std::string Commands() const;
  std::string Keys() const;
  std::string Channels() const;
  std::string Describe() const;

 private:
  struct KeyPattern {
    bool Grants(KeyAccess access) const;

    std::string glob;
    bool reads = false;
    bool writes = false;
  };

  Status ApplyToKeys(std::string_view rule);
  Status ApplyToChannels(std::string_view glob);
  Status ApplyToCommands(bool allow, const std::string& name);
  Status AllowFirstArgument(const std::string& name);
  void SetCommand(const Command& command, bool allow);
  bool AllowsCommand(const Command& command, Args args) const;

  const CommandTable* table_;
  std::vector<bool> commands_;  // By ID.
  // Commands that are allowed with one first argument only, as "select|0".
  std::set<std::string> first_arguments_;
  bool from_all_commands_ = false;
  std::vector<std::string> command_rules_;
  std::vector<KeyPattern> keys_;
  bool all_keys_ = false;  // By the rule `~*`, which no pattern may follow.
  std::vector<std::string> channels_;
};

}  // namespace holdfast
