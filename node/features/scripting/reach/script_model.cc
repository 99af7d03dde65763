#include "node/features/scripting/reach/script_model.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text/number.h"

namespace holdfast {
namespace {

using Kind = Known::Kind;
using PieceKind = Spelling::Piece::Kind;

constexpr int kMain = 0;
constexpr int kKeysTable = 0;
constexpr int kArgumentsTable = 1;
// Below this, Lua and redis.call write a whole number alike.
constexpr double kPlainNumbers = 1e9;

// The globals that lead neither to the others nor to new code.
constexpr auto kHarmlessGlobals = std::to_array<std::string_view>(
    {"_VERSION",  "assert", "bit",    "cjson",        "cmsgpack",     "collectgarbage",
     "coroutine", "error",  "gcinfo", "getmetatable", "math",         "os",
     "rawequal",  "rawget", "rawset", "select",       "setmetatable", "string",
     "struct",    "table",  "type",   "tonumber",     "tostring",     "xpcall"});

Spelling OnePiece(Spelling::Piece piece) { return {.pieces = {std::move(piece)}}; }

}  // namespace

ScriptModel::ScriptModel(size_t functions) : functions_(functions), tables_(kArgumentsTable + 1) {
  functions_[kMain].called = true;
}

ScriptModel::ScriptModel(size_t functions, std::optional<std::string_view> called_name)
    : ScriptModel(functions) {
  library_ = true;
  called_name_ = called_name;
}

Possible ScriptModel::Of(Builtin builtin) {
  return Possible::Only(Kind::kBuiltin, static_cast<int>(builtin));
}

Possible ScriptModel::Of(const Spelling& spelling) {
  const auto [found, added] = spelling_ids_.try_emplace(spelling, spellings_.size());
  if (added) spellings_.push_back(&found->first);
  return Possible::Only(Kind::kString, found->second);
}

const std::string* ScriptModel::ConstantOf(Known known) const {
  return known.kind == Kind::kString ? spellings_[known.id]->constant() : nullptr;
}

Possible ScriptModel::Constant(const Prototype::Constant& constant) {
  if (const auto* text = std::get_if<std::string>(&constant)) {
    Spelling spelling = OnePiece({.text = text->substr(0, Spelling::kMaxTextBytes)});
    spelling.open = text->size() > Spelling::kMaxTextBytes;
    return Of(spelling);
  }
  const double* number = std::get_if<double>(&constant);
  if (number == nullptr) return {};
  const bool plain =
      !std::signbit(*number) && *number < kPlainNumbers && *number == std::floor(*number);
  return plain ? Of(OnePiece({.text = std::to_string(static_cast<int>(*number))}))
               : Possible::Unknown();
}

Possible ScriptModel::Global(std::string_view name) {
  if (name == "redis" || name == "server") return Of(Builtin::kRedis);
  if (name == "KEYS") return Possible::Only(Kind::kTable, kKeysTable);
  if (name == "ARGV") return Possible::Only(Kind::kTable, kArgumentsTable);
  if (name == "pcall") return Of(Builtin::kPcall);
  if (name == "pairs" || name == "ipairs") return Of(Builtin::kPairs);
  if (name == "next") return Of(Builtin::kNext);
  if (name == "unpack") return Of(Builtin::kUnpack);
  if (name == "setmetatable") Set(has_metatables_);
  if (std::ranges::count(kHarmlessGlobals, name) == 0) loses_calls_ = true;
  return Possible::Unknown();
}

Possible ScriptModel::NewTable(Place place) {
  const auto [found, added] = table_ids_.try_emplace(place, tables_.size());
  if (added) tables_.push_back({.owner = place.function});
  return Possible::Only(Kind::kTable, found->second);
}

Possible ScriptModel::Index(const Possible& table, const Possible& key) {
  Escape(key);
  Possible result{.unknown = table.unknown};
  for (const Known each : table.known) {
    if (each.kind == Kind::kTable) {
      result.Add(tables_[each.id].contents);
      if (each.id <= kArgumentsTable) result.Add(Element(each.id, key));
    } else if (each == Of(Builtin::kRedis).known.front()) {
      result.Add(FieldOfRedis(key));
    } else {
      result.Add(Possible::Unknown());
    }
  }
  return result;
}

// Of KEYS or ARGV, as the request has filled them.
Possible ScriptModel::Element(int table, const Possible& key) {
  const bool keys = table == kKeysTable;
  bool any = key.unknown;
  Possible result;
  for (const Known each : key.known) {
    const std::string* text = ConstantOf(each);
    any = any || text == nullptr;
    const int64_t index = text != nullptr ? ParseInteger(*text).value_or(0) : 0;
    if (index < 1 || index > INT32_MAX) continue;
    result.Add(
        Of(OnePiece({keys ? PieceKind::kKey : PieceKind::kArgument, static_cast<int>(index)})));
  }
  if (any) result.Add(keys ? Of(OnePiece({PieceKind::kAnyKey})) : Possible::Unknown());
  return result;
}

Possible ScriptModel::FieldOfRedis(const Possible& key) const {
  bool any = key.unknown;
  Possible result;
  for (const Known each : key.known) {
    const std::string* name = ConstantOf(each);
    any = any || name == nullptr;
    if (name == nullptr) continue;
    result.Add(*name == "call" || *name == "pcall" ? Of(Builtin::kCall)
               : *name == "register_function"      ? Of(Builtin::kRegister)
                                                   : Possible::Unknown());
  }
  if (any) {
    result.Add(Of(Builtin::kCall));
    result.Add(Possible::Unknown());
  }
  return result;
}

void ScriptModel::Store(Place place, const Possible& table, const Possible& value) {
  if (table.unknown) Escape(value);
  for (const Known each : table.known) {
    if (each.kind != Kind::kTable) continue;
    Keep(tables_[each.id].contents, value);
    if (place.function != kMain) NoteChangeIn(tables_[each.id].owner);
  }
}

void ScriptModel::NoteChangeIn(int owner) {
  if (library_ && owner == kMain) keeps_state_ = true;
}

Possible ScriptModel::Concatenate(const std::vector<Possible>& operands) {
  bool may_be_table = false;
  for (const Possible& operand : operands) {
    Escape(operand);
    may_be_table = may_be_table || operand.unknown ||
                   std::ranges::count(operand.known, Kind::kTable, &Known::kind) != 0;
  }
  // __concat may return anything.
  if (may_be_table && has_metatables_) return Possible::Unknown();
  Possible result = operands.front();
  for (size_t at = 1; at < operands.size(); ++at) result = Joined(result, operands[at]);
  return result;
}

Possible ScriptModel::Joined(const Possible& head, const Possible& tail) {
  Possible result{.unknown = head.unknown};
  const auto add = [&](Known start, const Spelling& end) {
    if (result.unknown) return;
    Spelling whole = *spellings_[start.id];
    whole.Append(end);
    result.Add(Of(whole));
  };
  for (const Known start : head.known) {
    if (start.kind != Kind::kString) continue;
    if (tail.unknown) add(start, {.pieces = {}, .open = true});
    for (const Known end : tail.known) {
      if (end.kind == Kind::kString) add(start, *spellings_[end.id]);
    }
  }
  return result;
}

PossibleList ScriptModel::Call(Place place, const Possible& callee, const PossibleList& arguments) {
  PossibleList results;
  if (callee.unknown) results.Add(CallUnknown(arguments));
  for (const Known each : callee.known) {
    if (each.kind == Kind::kFunction) {
      results.Add(CallFunction(each.id, arguments));
    } else if (each.kind == Kind::kBuiltin) {
      results.Add(CallBuiltin(place, static_cast<Builtin>(each.id), arguments));
    } else if (each.kind == Kind::kTable && tables_[each.id].escaped) {
      results.Add(CallUnknown(arguments));
    }
  }
  // What any other call makes while a library loads may live on, and change.
  if (library_ && place.function == kMain &&
      (callee.unknown || callee.known != Of(Builtin::kRegister).known)) {
    keeps_state_ = true;
  }
  return results;
}

PossibleList ScriptModel::CallFunction(int index, const PossibleList& arguments) {
  Function& called = functions_[index];
  Set(called.called);
  Keep(called.arguments, arguments);
  return called.results;
}

PossibleList ScriptModel::CallUnknown(const PossibleList& arguments) {
  Escape(arguments);
  return PossibleList::Unknown();
}

PossibleList ScriptModel::CallBuiltin(Place place, Builtin builtin, const PossibleList& arguments) {
  switch (builtin) {
    case Builtin::kRedis:
      return {};
    case Builtin::kCall:
      commands_[place].Add(arguments);
      return PossibleList::Unknown();
    case Builtin::kRegister:
      Register(arguments);
      return {};
    case Builtin::kPcall: {
      Possible callee = arguments[0];
      // Or else pcall(pcall, ...) would have no end.
      if (std::ranges::count(callee.known, Of(Builtin::kPcall).known.front()) != 0) break;
      PossibleList results = Call(place, callee, arguments.From(1));
      results.Add({.first = {Possible::Unknown()}});
      results.first.insert(results.first.begin(), Possible());
      return results;
    }
    case Builtin::kPairs:
      return {.first = {Of(Builtin::kNext), arguments[0], Possible::Unknown()}};
    case Builtin::kNext:
      return {.first = {Possible::Unknown(), Index(arguments[0], Possible::Unknown())}};
    case Builtin::kUnpack:
      return {.further = Index(arguments[0], Possible::Unknown())};
  }
  return CallUnknown(arguments);
}

// The name and the callback are two arguments, or fields of one.
void ScriptModel::Register(const PossibleList& arguments) {
  Possible given = arguments[0];
  given.Add(arguments[1]);
  for (const Known each : arguments[0].known) {
    if (each.kind == Kind::kTable) given.Add(tables_[each.id].contents);
  }
  const auto may_be_called = [&](Known each) {
    const std::string* name = ConstantOf(each);
    return each.kind == Kind::kString &&
           (name == nullptr ||
            absl::EqualsIgnoreCase(*name, {called_name_->data(), called_name_->size()}));
  };
  if (called_name_ && !given.unknown && std::ranges::none_of(given.known, may_be_called)) return;
  for (const Known each : given.known) {
    if (each.kind != Kind::kFunction) continue;
    found_function_ = true;
    CallFunction(each.id, {.first = {Global("KEYS"), Global("ARGV")}});
  }
}

void ScriptModel::Escape(const Possible& value) {
  for (const Known each : value.known) {
    if (each.kind == Kind::kTable) {
      Set(tables_[each.id].escaped);
    } else if (each.kind == Kind::kFunction) {
      Set(functions_[each.id].escaped);
    } else if (each.kind == Kind::kBuiltin) {
      const auto builtin = static_cast<Builtin>(each.id);
      loses_calls_ = loses_calls_ || builtin == Builtin::kRedis || builtin == Builtin::kCall;
    }
  }
}

void ScriptModel::Escape(const PossibleList& values) {
  for (const Possible& value : values.first) Escape(value);
  Escape(values.further);
}

bool ScriptModel::EndPass() {
  for (Table& table : tables_) {
    if (!table.escaped) continue;
    Keep(table.contents, Possible::Unknown());
    Escape(table.contents);
    NoteChangeIn(table.owner);
  }
  for (int index = 0; index < std::ssize(functions_); ++index) {
    if (functions_[index].escaped) Escape(CallFunction(index, PossibleList::Unknown()));
  }
  return std::exchange(grown_, false);
}

Word ScriptModel::WordOf(const Possible& value) const {
  Word word{.spellings = {}, .unknown = value.unknown};
  for (const Known each : value.known) {
    if (each.kind == Kind::kString) word.spellings.push_back(*spellings_[each.id]);
  }
  return word;
}

std::vector<CallSite> ScriptModel::CallSites() const {
  std::vector<CallSite> sites;
  for (const auto& [place, arguments] : commands_) {
    CallSite& site = sites.emplace_back();
    for (const Possible& argument : arguments.first) site.words.push_back(WordOf(argument));
    site.further = WordOf(arguments.further);
  }
  return sites;
}

}  // namespace holdfast
