// Intersections, unions and differences of sets.
#include <algorithm>
#include <limits>
#include <memory>
#include <unordered_set>
#include <vector>

#include "node/command/call.h"
#include "storage/types/set.h"

namespace holdfast {
namespace {

// A missing key is null.
using Operands = std::vector<const Set*>;
using Operation = std::unique_ptr<Set> (*)(Operands sets);

Result<Operands> ReadSets(Call& call, size_t first, size_t end) {
  Operands sets;
  for (size_t at = first; at < end; ++at) {
    TRY(const Set* set, call.Read<Set>(at));
    sets.push_back(set);
  }
  return sets;
}

// So that naming a big set many times costs no more than naming it once.
void DropMissingAndRepeated(Operands& sets) {
  std::unordered_set<const Set*> seen = {nullptr};
  std::erase_if(sets, [&](const Set* set) { return !seen.insert(set).second; });
}

// Stops when `visit` returns false.
template <typename Visitor>
void ForEachInAll(Operands sets, Visitor visit) {
  if (std::find(sets.begin(), sets.end(), nullptr) != sets.end()) return;
  DropMissingAndRepeated(sets);
  std::stable_sort(sets.begin(), sets.end(),
                   [](const Set* a, const Set* b) { return a->size() < b->size(); });
  sets.front()->ForEachWhile([&](std::string_view member) {
    const auto holds = [&](const Set* set) { return set->Contains(member); };
    return !std::all_of(sets.begin() + 1, sets.end(), holds) || visit(member);
  });
}

std::unique_ptr<Set> Intersection(Operands sets) {
  auto result = std::make_unique<Set>();
  ForEachInAll(std::move(sets), [&](std::string_view member) { return result->Add(member), true; });
  return result;
}

std::unique_ptr<Set> Union(Operands sets) {
  DropMissingAndRepeated(sets);
  auto result = std::make_unique<Set>();
  for (const Set* set : sets) set->ForEach([&](std::string_view member) { result->Add(member); });
  return result;
}

std::unique_ptr<Set> Difference(Operands sets) {
  auto result = std::make_unique<Set>();
  const Set* first = sets.front();
  if (first == nullptr) return result;
  sets.erase(sets.begin());
  DropMissingAndRepeated(sets);
  // Each member of the first set is looked up in each of the others, so the small ones become one.
  const auto small = std::partition(
      sets.begin(), sets.end(), [&](const Set* set) { return set->size() * 4 >= first->size(); });
  std::unique_ptr<Set> joined;
  if (sets.end() - small > 1) {
    joined = Union({small, sets.end()});
    sets.erase(small, sets.end());
    sets.push_back(joined.get());
  }
  first->ForEach([&](std::string_view member) {
    const auto holds = [&](const Set* set) { return set->Contains(member); };
    if (std::none_of(sets.begin(), sets.end(), holds)) result->Add(member);
  });
  return result;
}

Status ReplyMembers(Call& call, const Set* set) {
  call.reply().Set(set == nullptr ? 0 : set->size());
  if (set != nullptr) set->ForEach([&](std::string_view member) { call.reply().Bulk(member); });
  return Ok();
}

Status SetMembers(Call& call) {
  TRY(const Set* set, call.Read<Set>(1));
  return ReplyMembers(call, set);
}

template <Operation kOperation>
Status SetCombine(Call& call) {
  TRY(Operands sets, ReadSets(call, 1, call.ArgCount()));
  return ReplyMembers(call, kOperation(std::move(sets)).get());
}

template <Operation kOperation>
Status SetCombineAndStore(Call& call) {
  TRY(Operands sets, ReadSets(call, 2, call.ArgCount()));
  std::unique_ptr<Set> result = kOperation(std::move(sets));
  const size_t size = result->size();
  if (size != 0) {
    call.Store(1, std::move(result));
    call.Notify(kSetEvents, call.command().name, 1);
  } else if (call.Delete(1)) {
    call.Notify(kGenericEvents, "del", 1);
  }
  return call.ReplyInteger(size);
}

Status SetIntersect(Call& call) {
  TRY(Operands sets, ReadSets(call, 1, call.ArgCount()));
  Reply& out = call.reply();
  const Reply::Mark start = out.mark();
  size_t size = 0;
  ForEachInAll(std::move(sets), [&](std::string_view member) {
    out.Bulk(member);
    ++size;
    return true;
  });
  out.SetAt(start, size);
  return Ok();
}

Status SetIntersectionSize(Call& call) {
  constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
  TRY(const size_t keys, call.IntegerIn(1, 1, kMax, "ERR numkeys should be greater than 0"));
  if (keys > call.ArgCount() - 2) {
    return Error("ERR Number of keys can't be greater than number of args");
  }
  int64_t limit = 0;
  for (size_t at = 2 + keys; at < call.ArgCount(); at += 2) {
    if (!call.ArgIs(at, "limit") || at + 1 == call.ArgCount()) return SyntaxError();
    TRY(limit, call.IntegerIn(at + 1, 0, kMax, "ERR LIMIT can't be negative"));
  }
  TRY(Operands sets, ReadSets(call, 2, 2 + keys));
  int64_t size = 0;
  ForEachInAll(std::move(sets), [&](std::string_view /*member*/) { return ++size != limit; });
  return call.ReplyInteger(size);
}

constexpr Command kCommands[] = {
    {.name = "smembers",
     .run = SetMembers,
     .arity = 2,
     .flags = kReadOnly,
     .family = Family::kSet,
     .keys = OneKey(),
     .syntax = "key",
     .summary = "Lists the members."},
    {.name = "sinter",
     .run = SetIntersect,
     .arity = -2,
     .flags = kReadOnly,
     .family = Family::kSet,
     .keys = KeyRange(1, -1),
     .syntax = "key [key ...]",
     .summary = "Lists the members that all the sets have."},
    {.name = "sintercard",
     .run = SetIntersectionSize,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kSet,
     .keys = CountedKeys(1),
     .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that all the sets have."},
    {.name = "sunion",
     .run = SetCombine<Union>,
     .arity = -2,
     .flags = kReadOnly,
     .family = Family::kSet,
     .keys = KeyRange(1, -1),
     .syntax = "key [key ...]",
     .summary = "Lists the members that any of the sets has."},
    {.name = "sdiff",
     .run = SetCombine<Difference>,
     .arity = -2,
     .flags = kReadOnly,
     .family = Family::kSet,
     .keys = KeyRange(1, -1),
     .syntax = "key [key ...]",
     .summary = "Lists the members that only the first set has."},
    {.name = "sinterstore",
     .run = SetCombineAndStore<Intersection>,
     .arity = -3,
     .flags = kWrite | kGrows,
     .family = Family::kSet,
     .keys = KeyRange(1, -1),
     .first_key = KeyAccess::kOverwrites,
     .other_keys = KeyAccess::kReads,
     .syntax = "destination key [key ...]",
     .summary = "Stores what SINTER would list."},
    {.name = "sunionstore",
     .run = SetCombineAndStore<Union>,
     .arity = -3,
     .flags = kWrite | kGrows,
     .family = Family::kSet,
     .keys = KeyRange(1, -1),
     .first_key = KeyAccess::kOverwrites,
     .other_keys = KeyAccess::kReads,
     .syntax = "destination key [key ...]",
     .summary = "Stores what SUNION would list."},
    {.name = "sdiffstore",
     .run = SetCombineAndStore<Difference>,
     .arity = -3,
     .flags = kWrite | kGrows,
     .family = Family::kSet,
     .keys = KeyRange(1, -1),
     .first_key = KeyAccess::kOverwrites,
     .other_keys = KeyAccess::kReads,
     .syntax = "destination key [key ...]",
     .summary = "Stores what SDIFF would list."},
};

}  // namespace

std::span<const Command> SetAlgebraCommands() { return kCommands; }

}  // namespace holdfast
