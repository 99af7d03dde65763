// Adding to lists, reading them, and editing them in place.
#include "node/command/arguments/positions.h"
#include "node/command/call.h"
#include "storage/types/list.h"

namespace holdfast {
namespace {

// A negative index counts from the end.
std::optional<size_t> PositionIn(const List& list, int64_t index) {
  const auto size = static_cast<int64_t>(list.size());
  if (index < -size || index >= size) return std::nullopt;
  return index < 0 ? index + size : index;
}

template <ListEnd kEnd, bool kCreates>
Status Push(Call& call) {
  TRY(List* const list, kCreates ? call.WriteOrCreate<List>(1) : call.Write<List>(1));
  if (list == nullptr) return call.ReplyInteger(0);
  for (const std::string_view element : call.ArgsFrom(2)) list->Push(kEnd, element);
  call.Notify(kListEvents, kEnd == ListEnd::kFront ? "lpush" : "rpush", 1);
  return call.ReplyInteger(list->size());
}

Status Length(Call& call) {
  TRY(const List* list, call.Read<List>(1));
  return call.ReplyInteger(list == nullptr ? 0 : list->size());
}

Status Index(Call& call) {
  TRY(const List* list, call.Read<List>(1));
  if (list == nullptr) return call.ReplyNull();
  TRY(const int64_t index, call.Integer(2));
  const std::optional<size_t> position = PositionIn(*list, index);
  return position ? call.ReplyBulk(list->At(*position)) : call.ReplyNull();
}

Status Range(Call& call) {
  TRY(const StartAndStop ends, ParseStartAndStop(call, 2));
  TRY(const List* list, call.Read<List>(1));
  if (list == nullptr) return call.ReplyEmptyArray();
  const IndexRange range = ends.Within(list->size());
  Reply& reply = call.reply();
  reply.Array(range.count);
  list->ForEach(range, Direction::kForward, [&](std::string_view element) { reply.Bulk(element); });
  return Ok();
}

Status SetElement(Call& call) {
  TRY(List* const list, call.Write<List>(1));
  if (list == nullptr) return NoSuchKey();
  TRY(const int64_t index, call.Integer(2));
  const std::optional<size_t> position = PositionIn(*list, index);
  if (!position) return Error("ERR index out of range");
  list->Set(*position, call.Arg(3));
  call.Notify(kListEvents, "lset", 1);
  return call.ReplyOk();
}

Status Insert(Call& call) {
  TRY(const ListEnd side, ParseEnd(call, 2, {"before", "after"}));
  TRY(List* const list, call.Write<List>(1));
  if (list == nullptr) return call.ReplyInteger(0);
  const auto pivot = list->Find(call.Arg(3), {0, list->size()}, Direction::kForward);
  if (!pivot) return call.ReplyInteger(-1);
  list->Insert(side == ListEnd::kFront ? *pivot : *pivot + 1, call.Arg(4));
  call.Notify(kListEvents, "linsert", 1);
  return call.ReplyInteger(list->size());
}

Status Remove(Call& call) {
  TRY(const int64_t count, call.IntegerIn(2, -INT64_MAX, INT64_MAX));
  TRY(List* const list, call.Write<List>(1));
  if (list == nullptr) return call.ReplyInteger(0);
  const size_t removed = list->Remove(call.Arg(3), count < 0 ? ListEnd::kBack : ListEnd::kFront,
                                      count == 0 ? INT64_MAX : std::abs(count));
  if (removed > 0) call.Notify(kListEvents, "lrem", 1);
  return call.ReplyInteger(removed);
}

Status Trim(Call& call) {
  TRY(const StartAndStop ends, ParseStartAndStop(call, 2));
  TRY(List* const list, call.Write<List>(1));
  if (list == nullptr) return call.ReplyOk();
  const IndexRange kept = ends.Within(list->size());
  list->Erase({kept.end(), list->size() - kept.end()});
  list->Erase({0, kept.first});
  call.Notify(kListEvents, "ltrim", 1);
  return call.ReplyOk();
}

struct PositionOptions {
  int64_t rank = 1;
  std::optional<int64_t> count;  // 0 is all.
  int64_t max_length = 0;        // 0 is all.
};

Result<PositionOptions> ParsePositionOptions(const Call& call) {
  PositionOptions options;
  for (size_t at = 3; at < call.ArgCount(); at += 2) {
    if (at + 1 == call.ArgCount()) return SyntaxError();
    if (call.ArgIs(at, "rank")) {
      TRY(options.rank, call.IntegerIn(at + 1, -INT64_MAX, INT64_MAX));
      if (options.rank == 0) {
        return Error(
            "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or "
            "use negative to start from the end of the list");
      }
    } else if (call.ArgIs(at, "count")) {
      TRY(options.count, call.IntegerIn(at + 1, 0, INT64_MAX, "ERR COUNT can't be negative"));
    } else if (call.ArgIs(at, "maxlen")) {
      TRY(options.max_length, call.IntegerIn(at + 1, 0, INT64_MAX, "ERR MAXLEN can't be negative"));
    } else {
      return SyntaxError();
    }
  }
  return options;
}

Status Position(Call& call) {
  TRY(const PositionOptions options, ParsePositionOptions(call));
  TRY(const List* list, call.Read<List>(1));
  if (list == nullptr) return options.count ? call.ReplyEmptyArray() : call.ReplyNull();

  const ListEnd from = options.rank > 0 ? ListEnd::kFront : ListEnd::kBack;
  const size_t size = list->size();
  const IndexRange range = AtEnd(from, options.max_length == 0 ? size : options.max_length, size);
  const Reply::Mark start = call.reply().mark();
  int64_t to_skip = std::abs(options.rank) - 1;
  int64_t found = 0;
  size_t passed = 0;
  list->ForEach(range, Inward(from), [&](std::string_view element) {
    const size_t index = from == ListEnd::kFront ? passed : size - 1 - passed;
    ++passed;
    if (element != call.Arg(2) || to_skip-- > 0) return true;
    call.reply().Integer(static_cast<int64_t>(index));
    return ++found != options.count.value_or(1);
  });
  if (options.count) {
    call.reply().ArrayAt(start, found);
  } else if (found == 0) {
    call.reply().Null();
  }
  return Ok();
}

constexpr Command kCommands[] = {
    {.name = "lpush",
     .run = Push<ListEnd::kFront, true>,
     .arity = -3,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kList,
     .keys = OneKey(),
     .first_key = KeyAccess::kInserts,
     .syntax = "key element [element ...]",
     .summary = "Adds elements at the head of a list."},
    {.name = "rpush",
     .run = Push<ListEnd::kBack, true>,
     .arity = -3,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kList,
     .keys = OneKey(),
     .first_key = KeyAccess::kInserts,
     .syntax = "key element [element ...]",
     .summary = "Adds elements at the tail of a list."},
    {.name = "lpushx",
     .run = Push<ListEnd::kFront, false>,
     .arity = -3,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kList,
     .keys = OneKey(),
     .first_key = KeyAccess::kInserts,
     .syntax = "key element [element ...]",
     .summary = "Adds elements at the head of a list that exists already."},
    {.name = "rpushx",
     .run = Push<ListEnd::kBack, false>,
     .arity = -3,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kList,
     .keys = OneKey(),
     .first_key = KeyAccess::kInserts,
     .syntax = "key element [element ...]",
     .summary = "Adds elements at the tail of a list that exists already."},
    {.name = "llen",
     .run = Length,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kList,
     .keys = OneKey(),
     .first_key = KeyAccess::kNone,
     .copyable = true,
     .syntax = "key",
     .summary = "Counts a list's elements."},
    {.name = "lindex",
     .run = Index,
     .arity = 3,
     .flags = kReadOnly,
     .family = Family::kList,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key index",
     .summary = "Gives the element at a position."},
    {.name = "lrange",
     .run = Range,
     .arity = 4,
     .flags = kReadOnly,
     .family = Family::kList,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key start stop",
     .summary = "Gives the elements between two positions."},
    {.name = "lpos",
     .run = Position,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kList,
     .keys = OneKey(),
     .syntax = "key element [RANK rank] [COUNT matches] [MAXLEN length]",
     .summary = "Finds the positions at which an element stands."},
    {.name = "lset",
     .run = SetElement,
     .arity = 4,
     .flags = kWrite | kGrows,
     .family = Family::kList,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key index element",
     .summary = "Replaces the element at a position."},
    {.name = "linsert",
     .run = Insert,
     .arity = 5,
     .flags = kWrite | kGrows,
     .family = Family::kList,
     .keys = OneKey(),
     .first_key = KeyAccess::kInserts,
     .syntax = "key BEFORE|AFTER pivot element",
     .summary = "Adds an element next to the first one that equals the pivot."},
    {.name = "lrem",
     .run = Remove,
     .arity = 4,
     .flags = kWrite,
     .family = Family::kList,
     .keys = OneKey(),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key count element",
     .summary = "Removes some or all occurrences of an element."},
    {.name = "ltrim",
     .run = Trim,
     .arity = 4,
     .flags = kWrite,
     .family = Family::kList,
     .keys = OneKey(),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key start stop",
     .summary = "Keeps only the elements between two positions."},
};

}  // namespace

std::span<const Command> ListCommands() { return kCommands; }

}  // namespace holdfast
