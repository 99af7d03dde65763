// Lua's operations, done on all that their operands may be. One thread at a time.
//
// It errs on one side only: whatever can happen in a run can happen here. That rests on the
// sandbox. Globals and libraries cannot be changed, so a script reaches redis.call only by the
// names that Global knows, and nothing that it does is left for the next script.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "node/features/scripting/lua/bytecode.h"
#include "node/features/scripting/reach/possible.h"
#include "node/features/scripting/reach/spelling.h"

namespace holdfast {

class ScriptModel {
 public:
  // An instruction.
  struct Place {
    auto operator<=>(const Place&) const = default;

    int function;
    int pc;
  };

  // One Prototype, over all its calls.
  struct Function {
    bool called = false;
    bool escaped = false;
    PossibleList arguments;
    PossibleList results;
  };

  // For a script.
  explicit ScriptModel(size_t functions);
  // For a library, of whose functions that one is called, or else any.
  ScriptModel(size_t functions, std::optional<std::string_view> called_name);

  Function& function(int index) { return functions_[index]; }
  // Adds to something that outlasts the instruction.
  template <typename Possibles>
  void Keep(Possibles& into, const Possibles& more) {
    grown_ |= into.Add(more);
  }

  Possible Constant(const Prototype::Constant& constant);
  Possible Global(std::string_view name);
  Possible NewTable(Place place);
  Possible Index(const Possible& table, const Possible& key);
  void Store(Place place, const Possible& table, const Possible& value);
  Possible Concatenate(const std::vector<Possible>& operands);
  PossibleList Call(Place place, const Possible& callee, const PossibleList& arguments);
  void Escape(const Possible& value);
  void Escape(const PossibleList& values);
  // An inner function changes a variable or table of `owner`.
  void NoteChangeIn(int owner);

  // Ends a pass over the code. Returns whether it has found anything new.
  bool EndPass();
  // Whether redis.call may be called from where it is not followed, or a library keeps something
  // from one call to the next.
  bool loses_calls() const { return loses_calls_; }
  bool keeps_state() const { return keeps_state_; }
  bool found_function() const { return found_function_; }
  std::vector<CallSite> CallSites() const;

 private:
  enum class Builtin : uint8_t { kRedis, kCall, kRegister, kPcall, kPairs, kNext, kUnpack };

  struct Table {
    int owner = -1;  // The function that makes it.
    bool escaped = false;
    Possible contents = {};
  };

  static Possible Of(Builtin builtin);
  Possible Of(const Spelling& spelling);
  void Set(bool& flag) { grown_ |= !std::exchange(flag, true); }
  Possible Element(int table, const Possible& key);
  Possible FieldOfRedis(const Possible& key) const;
  Possible Joined(const Possible& head, const Possible& tail);
  PossibleList CallFunction(int index, const PossibleList& arguments);
  PossibleList CallBuiltin(Place place, Builtin builtin, const PossibleList& arguments);
  PossibleList CallUnknown(const PossibleList& arguments);
  void Register(const PossibleList& arguments);
  const std::string* ConstantOf(Known known) const;
  Word WordOf(const Possible& value) const;

  bool library_ = false;
  std::optional<std::string_view> called_name_;
  std::vector<Function> functions_;
  std::deque<Table> tables_;
  std::map<Place, int> table_ids_;
  std::vector<const Spelling*> spellings_;
  std::map<Spelling, int> spelling_ids_;
  std::map<Place, PossibleList> commands_;
  bool has_metatables_ = false;
  bool loses_calls_ = false;
  bool keeps_state_ = false;
  bool found_function_ = false;
  bool grown_ = false;
};

}  // namespace holdfast
