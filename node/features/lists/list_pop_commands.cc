// Taking elements off the ends of lists, with and without waiting.
#include <string>

#include "node/command/arguments/positions.h"
#include "node/command/call.h"
#include "storage/types/list.h"

namespace holdfast {
namespace {

constexpr EndWords kSides = {"left", "right"};

// Removes the elements and writes them, without an array's header.
void Take(Call& call, List& list, size_t key, ListEnd end, uint64_t count) {
  const IndexRange range = AtEnd(end, count, list.size());
  list.ForEach(range, Inward(end), [&](std::string_view element) { call.reply().Bulk(element); });
  list.Erase(range);
  if (count > 0) call.Notify(kListEvents, end == ListEnd::kFront ? "lpop" : "rpop", key);
}

void TakeArray(Call& call, List& list, size_t key, ListEnd end, uint64_t count) {
  call.reply().Array(std::min(count, list.size()));
  Take(call, list, key, end, count);
}

template <ListEnd kEnd>
Status Pop(Call& call) {
  if (call.ArgCount() > 3) return WrongArity(call.command().name);
  std::optional<int64_t> count;
  if (call.ArgCount() == 3) {
    TRY(count, ParsePopCount(call, 2));
  }
  TRY(List* const list, call.Write<List>(1));
  if (list == nullptr) return count ? call.ReplyNullArray() : call.ReplyNull();
  if (count) {
    TakeArray(call, *list, 1, kEnd, *count);
  } else {
    Take(call, *list, 1, kEnd, 1);
  }
  return Ok();
}

template <ListEnd kEnd>
Status BlockingPop(Call& call) {
  TRY(const MultiPop pop, ParseKeysAndTimeout(call));
  return ServeFirstKey<List>(call, pop, [&](List& list, size_t key) {
    call.reply().Array(2);
    call.reply().Bulk(call.Arg(key));
    Take(call, list, key, kEnd, 1);
  });
}

Status PopMany(Call& call) {
  TRY(const MultiPop pop, ParseMultiPop(call, kSides));
  return ServeFirstKey<List>(call, pop, [&](List& list, size_t key) {
    call.reply().Array(2);
    call.reply().Bulk(call.Arg(key));
    TakeArray(call, list, key, pop.end, pop.count);
  });
}

// A blocking command's last argument is its timeout.
Status MoveElement(Call& call, ListEnd from, ListEnd to) {
  const bool blocking = call.command().Has(kBlocking);
  int64_t timeout_ms = 0;
  if (blocking) {
    TRY(timeout_ms, call.TimeoutMs(call.ArgCount() - 1));
  }
  TRY(List* const source, call.Write<List>(1));
  if (source == nullptr) {
    return blocking && call.CanWait() ? call.Block(1, 1, Type::kList, timeout_ms)
                                      : call.ReplyNull();
  }
  TRY(List* const destination, call.WriteOrCreate<List>(2));
  const IndexRange taken = AtEnd(from, 1, source->size());
  const std::string element(source->At(taken.first));
  source->Erase(taken);
  destination->Push(to, element);
  call.Notify(kListEvents, to == ListEnd::kFront ? "lpush" : "rpush", 2);
  call.Notify(kListEvents, from == ListEnd::kFront ? "lpop" : "rpop", 1);
  return call.ReplyBulk(element);
}

Status MoveBetweenEnds(Call& call) {
  TRY(const ListEnd from, ParseEnd(call, 3, kSides));
  TRY(const ListEnd to, ParseEnd(call, 4, kSides));
  return MoveElement(call, from, to);
}

Status MoveTailToHead(Call& call) { return MoveElement(call, ListEnd::kBack, ListEnd::kFront); }

constexpr Command kCommands[] = {
    {.name = "lpop",
     .run = Pop<ListEnd::kFront>,
     .arity = -2,
     .flags = kWrite | kFast,
     .family = Family::kList,
     .keys = OneKey(),
     .first_key = KeyAccess::kReadsAndRemoves,
     .syntax = "key [count]",
     .summary = "Takes elements from the head of a list."},
    {.name = "rpop",
     .run = Pop<ListEnd::kBack>,
     .arity = -2,
     .flags = kWrite | kFast,
     .family = Family::kList,
     .keys = OneKey(),
     .first_key = KeyAccess::kReadsAndRemoves,
     .syntax = "key [count]",
     .summary = "Takes elements from the tail of a list."},
    {.name = "lmpop",
     .run = PopMany,
     .arity = -4,
     .flags = kWrite,
     .family = Family::kList,
     .keys = CountedKeys(1),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kReadsAndRemoves,
     .syntax = "numkeys key [key ...] LEFT|RIGHT [COUNT count]",
     .summary = "Takes elements from the first of the lists that exists."},
    {.name = "lmove",
     .run = MoveBetweenEnds,
     .arity = 5,
     .flags = kWrite | kGrows,
     .family = Family::kList,
     .keys = KeyRange(1, 2),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kInserts,
     .syntax = "source destination LEFT|RIGHT LEFT|RIGHT",
     .summary = "Moves an element from an end of one list to an end of another."},
    {.name = "rpoplpush",
     .run = MoveTailToHead,
     .arity = 3,
     .flags = kWrite | kGrows,
     .family = Family::kList,
     .keys = KeyRange(1, 2),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kInserts,
     .syntax = "source destination",
     .summary = "Moves the tail of one list to the head of another."},
    {.name = "blpop",
     .run = BlockingPop<ListEnd::kFront>,
     .arity = -3,
     .flags = kWrite | kBlocking,
     .family = Family::kList,
     .keys = KeyRange(1, -2),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kReadsAndRemoves,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the head of the first list that has one, waiting if none does."},
    {.name = "brpop",
     .run = BlockingPop<ListEnd::kBack>,
     .arity = -3,
     .flags = kWrite | kBlocking,
     .family = Family::kList,
     .keys = KeyRange(1, -2),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kReadsAndRemoves,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the tail of the first list that has one, waiting if none does."},
    {.name = "blmpop",
     .run = PopMany,
     .arity = -5,
     .flags = kWrite | kBlocking,
     .family = Family::kList,
     .keys = CountedKeys(2),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kReadsAndRemoves,
     .syntax = "timeout numkeys key [key ...] LEFT|RIGHT [COUNT count]",
     .summary = "LMPOP that waits for an element."},
    {.name = "blmove",
     .run = MoveBetweenEnds,
     .arity = 6,
     .flags = kWrite | kGrows | kBlocking,
     .family = Family::kList,
     .keys = KeyRange(1, 2),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kInserts,
     .syntax = "source destination LEFT|RIGHT LEFT|RIGHT timeout",
     .summary = "LMOVE that waits for an element."},
    {.name = "brpoplpush",
     .run = MoveTailToHead,
     .arity = 4,
     .flags = kWrite | kGrows | kBlocking,
     .family = Family::kList,
     .keys = KeyRange(1, 2),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kInserts,
     .syntax = "source destination timeout",
     .summary = "RPOPLPUSH that waits for an element."},
};

}  // namespace

std::span<const Command> ListPopCommands() { return kCommands; }

}  // namespace holdfast
