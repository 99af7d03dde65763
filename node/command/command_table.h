#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/ascii.h"
#include "node/command/command.h"
#include "node/config/settings.h"

namespace holdfast {

// Every command that the server has, and those of Redis that it lacks. Once a worker runs, it never
// changes, so any thread may use it.
class CommandTable {
 public:
  // It skips what Rename refuses.
  explicit CommandTable(std::vector<Command> rows, std::span<const RenamedCommand> renamed = {});
  CommandTable(const CommandTable&) = delete;
  CommandTable& operator=(const CommandTable&) = delete;
  ~CommandTable() = default;

  // Gives the functions of these rows their feature's state, as Call::state.
  template <typename State>
  void Bind(std::span<const Command> rows, State& state) {
    Bind(rows, &state, typeid(State));
  }
  // `rename-command`. An empty `to` disables the command. An error has no code.
  Status Rename(std::string_view from, std::string_view to);

  // In the order of their names, so a parent comes right before its subcommands. A parent that does
  // nothing by itself has no `run`.
  std::span<const Command> all() const { return rows_; }
  size_t size() const { return rows_.size(); }
  std::span<const Command> SubcommandsOf(const Command& parent) const {
    return all().subspan(parent.id + 1, subcommand_counts_[parent.id]);
  }

  // The row that runs a request, or null if there is none or the arity is wrong.
  const Command* Find(Args args) const {
    const Command* command = Resolve(args);
    return command != nullptr && command->Accepts(args.size()) ? command : nullptr;
  }
  // The error for a request that Find has no row for.
  Status WhyNotFound(Args args) const;
  // Like Find, whatever the arity.
  const Command* Resolve(Args args) const { return Descend(FindTopLevel(args[0]), args); }
  // As Find, for the Sentinel port. Sentinel's clients cannot be told of new names, so there a
  // command also keeps its own, unless it is for operators.
  const Command* FindForSentinel(Args args) const;
  // As Resolve, by the rows' own names, whether or not a request can reach them.
  const Command* ResolveOwnName(Args args) const;
  // A row by its own name, "get" or "config|get", in any letter case.
  const Command* FindByName(std::string_view name) const;
  // The same by the name that requests use.
  const Command* FindByRequestName(std::string_view name) const;

 private:
  static constexpr size_t kBuckets = 2048;

  static size_t BucketOf(std::string_view name) {
    uint32_t hash = 0;
    for (const char c : name) hash = hash * 31 + (c | 0x20);
    return (hash * 0x9e3779b1U) >> 21;
  }
  const Command* FindTopLevel(std::string_view name) const {
    if (name.size() > longest_name_) return nullptr;
    for (size_t i = BucketOf(name); buckets_[i] != nullptr; i = (i + 1) % kBuckets) {
      if (IsWord(name, buckets_[i]->request_name)) return buckets_[i];
    }
    return nullptr;
  }
  // The subcommand that a request names, if `command` has any.
  const Command* Descend(const Command* command, Args args) const {
    if (command == nullptr || subcommand_counts_[command->id] == 0 || args.size() == 1)
      return command;
    return FindSubcommand(*command, args[1]);
  }
  const Command* FindSubcommand(const Command& parent, std::string_view name) const;
  void Bind(std::span<const Command> rows, void* state, const std::type_info& type);
  void AddParents();
  void FillBuckets();

  std::vector<Command> rows_;
  std::deque<std::string> made_names_;
  std::vector<uint32_t> subcommand_counts_;
  std::vector<const Command*> buckets_;
  size_t longest_name_ = 0;
};

// PARENT HELP. The table adds such a row for each parent that has none.
Status ListSubcommands(Call& call);

// "CONFIG GET" for "config|get".
std::string DisplayName(std::string_view name);

}  // namespace holdfast
