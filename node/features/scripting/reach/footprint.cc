#include "node/features/scripting/reach/footprint.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text/number.h"
#include "node/command/command_table.h"
#include "node/command/routing.h"
#include "node/engine/engine.h"
#include "storage/effects/key.h"

namespace holdfast {
namespace {

using PieceKind = Spelling::Piece::Kind;

constexpr size_t kFirstKey = 3;
constexpr size_t kToTheEnd = SIZE_MAX;

// The highest count that a word can give, if that is known.
std::optional<size_t> HighestCount(const Word& word) {
  if (word.unknown) return std::nullopt;
  int64_t highest = 0;
  for (const Spelling& spelling : word.spellings) {
    if (spelling.constant() == nullptr) return std::nullopt;
    highest = std::max(highest, ParseInteger(*spelling.constant()).value_or(0));
  }
  return std::min<int64_t>(highest, INT32_MAX);
}

// Nothing if a piece is nil, so that the script cannot make the name.
std::optional<std::string> Spell(const Spelling& spelling, Args keys, Args arguments,
                                 std::string_view any_key) {
  std::string name;
  for (const Spelling::Piece& piece : spelling.pieces) {
    if (piece.kind == PieceKind::kText || piece.kind == PieceKind::kAnyKey) {
      name += piece.kind == PieceKind::kText ? piece.text : any_key;
      continue;
    }
    const Args from = piece.kind == PieceKind::kKey ? keys : arguments;
    if (piece.index > std::ssize(from)) return std::nullopt;
    name += from[piece.index - 1];
  }
  return name;
}

// Whether all names that start so have one slot.
bool HasHashTag(std::string_view start) {
  const size_t open = start.find('{');
  const size_t close = start.find('}', open);
  return close != std::string_view::npos && close != open + 1;
}

}  // namespace

std::optional<Footprint> Footprint::Of(const CallSites& sites, const CommandTable& commands) {
  if (!sites) return std::nullopt;
  Footprint footprint;
  for (const CallSite& site : *sites) {
    if (!footprint.AddCall(site, commands)) return std::nullopt;
  }
  return footprint;
}

bool Footprint::AddCall(const CallSite& site, const CommandTable& commands) {
  for (const Spelling& name : site[0].spellings) {
    if (name.Is(PieceKind::kArgument)) {
      late_calls_.push_back({static_cast<size_t>(name.pieces.front().index - 1), site});
    } else if (name.constant() == nullptr || !AddNamed(*name.constant(), site, commands)) {
      return false;
    }
  }
  return !site[0].unknown;
}

bool Footprint::AddNamed(std::string_view name, const CallSite& site,
                         const CommandTable& commands) {
  const Command* command = commands.Resolve(std::array{name});
  if (command == nullptr) return true;
  if (command->run != nullptr && !AddCommand(*command, site)) return false;
  if (commands.SubcommandsOf(*command).empty()) return true;
  for (const Spelling& second : site[1].spellings) {
    if (second.constant() == nullptr) return false;
    const Command* child =
        commands.Resolve(std::array<std::string_view, 2>{name, *second.constant()});
    if (child != nullptr && !AddCommand(*child, site)) return false;
  }
  return !site[1].unknown;
}

bool Footprint::AddCommand(const Command& command, const CallSite& site) {
  if (command.Has(kNoScript)) return true;
  const KeySpec& keys = command.keys;
  if (command.Has(kAllShards) || keys.find != nullptr) return false;
  // As at the top level, a scatter is only for commands that keep to their keys.
  in_order_ = in_order_ || command.Has(kBlocking | kOwnThread) ||
              !(command.HasKeys() || command.independent);
  const auto at = [](int8_t position) { return size_t{static_cast<uint8_t>(position)}; };
  if (keys.first != 0 &&
      !AddKeys(site, at(keys.first), keys.last < 0 ? kToTheEnd : at(keys.last), at(keys.step))) {
    return false;
  }
  if (keys.count_at == 0) return true;
  const std::optional<size_t> count = HighestCount(site[at(keys.count_at)]);
  const size_t last = count ? at(keys.count_at) + *count * at(keys.count_step) : kToTheEnd;
  return AddKeys(site, at(keys.count_at) + 1, last, at(keys.count_step));
}

bool Footprint::AddKeys(const CallSite& site, size_t first, size_t last, size_t step) {
  for (size_t at = first; at <= last; at += step) {
    if (site[at].unknown) return false;
    for (const Spelling& key : site[at].spellings) {
      if (!key.Is(PieceKind::kKey) && !key.Is(PieceKind::kAnyKey)) undeclared_.insert(key);
    }
    if (at >= site.words.size()) break;
  }
  return true;
}

bool Footprint::Place(Args request, const CommandTable& commands, const Engine& engine,
                      ScriptReach& out) const {
  const int64_t key_count = ParseInteger(request[kFirstKey - 1]).value_or(-1);
  const Args rest = request.subspan(kFirstKey);
  if (key_count < 0 || key_count > std::ssize(rest)) return false;
  const Args keys = rest.first(key_count);
  const Args arguments = rest.subspan(key_count);
  for (const std::string_view key : keys) out.shards.Add(engine.ShardOfSlot(SlotOf(key)));
  for (const LateCall& call : late_calls_) {
    if (call.argument >= arguments.size()) continue;
    Footprint named;
    if (!named.AddNamed(arguments[call.argument], call.site, commands) ||
        !named.PlaceKeys(keys, arguments, engine, out)) {
      return false;
    }
  }
  return PlaceKeys(keys, arguments, engine, out);
}

bool Footprint::PlaceKeys(Args keys, Args arguments, const Engine& engine, ScriptReach& out) const {
  out.in_order = out.in_order || in_order_;
  for (const Spelling& spelling : undeclared_) {
    out.undeclared = true;
    const bool each_key =
        std::ranges::count(spelling.pieces, PieceKind::kAnyKey, &Spelling::Piece::kind) != 0;
    for (size_t at = 0; at < (each_key ? keys.size() : 1); ++at) {
      const std::optional<std::string> name =
          Spell(spelling, keys, arguments, each_key ? keys[at] : "");
      if (!name) continue;
      if (spelling.open && !HasHashTag(*name)) return false;
      out.shards.Add(engine.ShardOfSlot(SlotOf(*name)));
    }
  }
  return true;
}

}  // namespace holdfast
