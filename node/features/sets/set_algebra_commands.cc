// Intersections, unions and differences of sets.
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <vector>

#include "node/command/call.h"
#include "storage/types/set.h"

namespace holdfast {
namespace {

// A missing key is null.
using Operands = std::vector<const Set*>;
using Integers = std::vector<int64_t>;

// Distinct members, which point into the operands.
struct Outcome {
  size_t size() const { return integers.size() + members.size(); }
  std::unique_ptr<Set> ToSet() const {
    return integers.empty() ? Set::Of(members) : Set::Of(integers);
  }

  // At most one of the two has any.
  Integers integers;  // Rising.
  std::vector<Member> members;
  Set::Numerals numerals;
};

using Operation = Outcome (*)(Operands sets);

Result<Operands> ReadSets(Call& call, size_t first, size_t end) {
  Operands sets;
  sets.reserve(end - first);
  for (size_t at = first; at < end; ++at) {
    TRY(const Set* set, call.Read<Set>(at));
    sets.push_back(set);
  }
  return sets;
}

// So that naming a big set many times costs no more than naming it once.
void DropMissingAndRepeated(Operands& sets) {
  std::erase(sets, nullptr);
  if (sets.size() == 2 && sets[0] == sets[1]) sets.pop_back();
  if (sets.size() <= 2) return;
  absl::flat_hash_set<const Set*> seen(sets.size());
  std::erase_if(sets, [&](const Set* set) { return !seen.insert(set).second; });
}

bool HoldIntegers(const Operands& sets) {
  return std::ranges::all_of(sets, [](const Set* set) { return set->integers() != nullptr; });
}

void AppendIntegers(const Set& set, Integers& out) {
  const IntegerSet& integers = *set.integers();
  const size_t start = out.size();
  out.resize(start + integers.size());
  for (size_t i = start; i < out.size(); ++i) out[i] = integers.At(i - start);
}

// The integers of the first set that are in all of the others, or else in none of them.
Integers FilterIntegers(const Set& first, std::span<const Set* const> others, bool in_all) {
  Integers kept;
  AppendIntegers(first, kept);
  for (const Set* other : others) {
    const IntegerSet& theirs = *other->integers();
    // Stepping through both is quicker than searching, unless few are left.
    const bool search = kept.size() * 8 < theirs.size();
    size_t at = 0;
    size_t count = 0;
    for (const int64_t value : kept) {
      while (!search && at + 1 < theirs.size() && theirs.At(at) < value) ++at;
      const bool found = search ? theirs.Contains(value) : theirs.At(at) == value;
      if (found == in_all) kept[count++] = value;
    }
    kept.resize(count);
  }
  return kept;
}

// Leaves what an intersection has to look at, the smallest first. That is nothing if one is
// missing.
void OrderForIntersection(Operands& sets) {
  if (std::ranges::count(sets, nullptr) != 0) sets.clear();
  DropMissingAndRepeated(sets);
  std::ranges::stable_sort(sets, {}, &Set::size);
}

Integers IntegersInAll(const Operands& ordered) {
  if (ordered.empty()) return {};
  return FilterIntegers(*ordered.front(), std::span(ordered).subspan(1), true);
}

// Stops when `visit` returns false.
template <typename Visitor>
void ForEachInAll(const Operands& ordered, Set::Numerals& numerals, Visitor visit) {
  ordered.front()->ForEachWhile(numerals, [&](std::string_view member) {
    const auto holds = [&](const Set* set) { return set->Contains(member); };
    return !std::all_of(ordered.begin() + 1, ordered.end(), holds) || visit(member);
  });
}

Outcome Intersection(Operands sets) {
  OrderForIntersection(sets);
  if (HoldIntegers(sets)) return {.integers = IntegersInAll(sets)};
  Outcome result;
  ForEachInAll(sets, result.numerals,
               [&](std::string_view member) { return result.members.push_back({member}), true; });
  return result;
}

Outcome Union(Operands sets) {
  DropMissingAndRepeated(sets);
  Outcome result;
  if (HoldIntegers(sets)) {
    Integers& all = result.integers;
    for (const Set* set : sets) AppendIntegers(*set, all);
    std::ranges::stable_sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return result;
  }
  const size_t likely =
      std::min<size_t>(sets.size(), 2) * std::ranges::max(sets, {}, &Set::size)->size();
  result.members.reserve(likely);
  absl::flat_hash_set<std::string_view> seen;
  seen.reserve(likely);
  for (const Set* set : sets) {
    set->ForEachWhile(result.numerals, [&](std::string_view member) {
      if (seen.insert(member).second) result.members.push_back({member});
      return true;
    });
  }
  return result;
}

Outcome Difference(Operands sets) {
  const Set* first = sets.front();
  if (first == nullptr) return {};
  sets.erase(sets.begin());
  DropMissingAndRepeated(sets);
  // Each member of the first set is looked up in each of the others, so the small ones become one.
  const auto small = std::partition(
      sets.begin(), sets.end(), [&](const Set* set) { return set->size() * 4 >= first->size(); });
  std::unique_ptr<Set> joined;
  if (sets.end() - small > 1) {
    joined = Union({small, sets.end()}).ToSet();
    sets.erase(small, sets.end());
    sets.push_back(joined.get());
  }
  if (first->integers() != nullptr && HoldIntegers(sets)) {
    return {.integers = FilterIntegers(*first, sets, false)};
  }
  Outcome result;
  first->ForEachWhile(result.numerals, [&](std::string_view member) {
    const auto holds = [&](const Set* set) { return set->Contains(member); };
    if (std::ranges::none_of(sets, holds)) result.members.push_back({member});
    return true;
  });
  return result;
}

Status ReplyOutcome(Call& call, const Outcome& outcome) {
  Reply& out = call.reply();
  out.Set(outcome.size());
  for (const int64_t integer : outcome.integers) out.Bulk(NumberText(integer).view());
  for (const Member& member : outcome.members) out.Bulk(member.key);
  return Ok();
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
  const Outcome outcome = kOperation(std::move(sets));
  // Redis collects them in a set, which puts those that are integers in order.
  const bool reordered = !outcome.members.empty() && ParseInteger(outcome.members[0].key) &&
                         Set::MayBePacked(outcome.members);
  return reordered ? ReplyMembers(call, outcome.ToSet().get()) : ReplyOutcome(call, outcome);
}

template <Operation kOperation>
Status SetCombineAndStore(Call& call) {
  TRY(Operands sets, ReadSets(call, 2, call.ArgCount()));
  std::unique_ptr<Set> result = kOperation(std::move(sets)).ToSet();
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
  return ReplyOutcome(call, Intersection(std::move(sets)));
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
  OrderForIntersection(sets);
  if (HoldIntegers(sets)) {
    return call.ReplyInteger(std::min(std::ssize(IntegersInAll(sets)), limit == 0 ? kMax : limit));
  }
  int64_t size = 0;
  Set::Numerals numerals;
  ForEachInAll(sets, numerals, [&](std::string_view /*member*/) { return ++size != limit; });
  return call.ReplyInteger(size);
}

constexpr Command kCommands[] = {
    {.name = "smembers",
     .run = SetMembers,
     .arity = 2,
     .flags = kReadOnly,
     .family = Family::kSet,
     .keys = OneKey(),
     .copyable = true,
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
