// Taking the lowest or highest members of sorted sets, with and without waiting.
#include "node/command/arguments/positions.h"
#include "node/command/call.h"
#include "storage/types/zset.h"

namespace holdfast {
namespace {

enum class Layout : uint8_t { kFlat, kPairs };

// Removes the members and writes them with their scores, without the outer array's header.
void Take(Call& call, ZSet& zset, size_t key, ListEnd end, uint64_t count, Layout layout) {
  const IndexRange ranks = AtEnd(end, count, zset.size());
  zset.ForEach(ranks, Inward(end), [&](ScoredMember taken) {
    if (layout == Layout::kPairs) call.reply().Array(2);
    call.reply().Bulk(taken.member);
    call.reply().Double(taken.score);
  });
  zset.Erase(ranks);
  if (count > 0) call.Notify(kZSetEvents, end == ListEnd::kFront ? "zpopmin" : "zpopmax", key);
}

template <ListEnd kEnd>
Status Pop(Call& call) {
  if (call.ArgCount() > 3) return SyntaxError();
  const bool counted = call.ArgCount() == 3;
  uint64_t count = 1;
  if (counted) {
    TRY(count, ParsePopCount(call, 2));
  }
  TRY(ZSet* const zset, call.Write<ZSet>(1));
  if (zset == nullptr) return call.ReplyEmptyArray();
  const bool pairs = counted && call.reply().resp3();
  call.reply().Array(std::min(count, zset->size()) * (pairs ? 1 : 2));
  Take(call, *zset, 1, kEnd, count, pairs ? Layout::kPairs : Layout::kFlat);
  return Ok();
}

template <ListEnd kEnd>
Status BlockingPop(Call& call) {
  TRY(const MultiPop pop, ParseKeysAndTimeout(call));
  return ServeFirstKey<ZSet>(call, pop, [&](ZSet& zset, size_t key) {
    call.reply().Array(3);
    call.reply().Bulk(call.Arg(key));
    Take(call, zset, key, kEnd, 1, Layout::kFlat);
  });
}

Status PopMany(Call& call) {
  TRY(const MultiPop pop, ParseMultiPop(call, {"min", "max"}));
  return ServeFirstKey<ZSet>(call, pop, [&](ZSet& zset, size_t key) {
    call.reply().Array(2);
    call.reply().Bulk(call.Arg(key));
    call.reply().Array(std::min(pop.count, zset.size()));
    Take(call, zset, key, pop.end, pop.count, Layout::kPairs);
  });
}

constexpr Command kCommands[] = {
    {.name = "zpopmin",
     .run = Pop<ListEnd::kFront>,
     .arity = -2,
     .flags = kWrite | kFast,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .first_key = KeyAccess::kReadsAndRemoves,
     .syntax = "key [count]",
     .summary = "Takes the members with the lowest scores."},
    {.name = "zpopmax",
     .run = Pop<ListEnd::kBack>,
     .arity = -2,
     .flags = kWrite | kFast,
     .family = Family::kSortedSet,
     .keys = OneKey(),
     .first_key = KeyAccess::kReadsAndRemoves,
     .syntax = "key [count]",
     .summary = "Takes the members with the highest scores."},
    {.name = "zmpop",
     .run = PopMany,
     .arity = -4,
     .flags = kWrite,
     .family = Family::kSortedSet,
     .keys = CountedKeys(1),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kReadsAndRemoves,
     .syntax = "numkeys key [key ...] MIN|MAX [COUNT count]",
     .summary = "Takes members from the first of the sorted sets that exists."},
    {.name = "bzpopmin",
     .run = BlockingPop<ListEnd::kFront>,
     .arity = -3,
     .flags = kWrite | kFast | kBlocking,
     .family = Family::kSortedSet,
     .keys = KeyRange(1, -2),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kReadsAndRemoves,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the lowest member of the first set that has one, waiting if none does."},
    {.name = "bzpopmax",
     .run = BlockingPop<ListEnd::kBack>,
     .arity = -3,
     .flags = kWrite | kFast | kBlocking,
     .family = Family::kSortedSet,
     .keys = KeyRange(1, -2),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kReadsAndRemoves,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the highest member of the first set that has one, waiting if none does."},
    {.name = "bzmpop",
     .run = PopMany,
     .arity = -5,
     .flags = kWrite | kBlocking,
     .family = Family::kSortedSet,
     .keys = CountedKeys(2),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kReadsAndRemoves,
     .syntax = "timeout numkeys key [key ...] MIN|MAX [COUNT count]",
     .summary = "ZMPOP that waits for a member."},
};

}  // namespace

std::span<const Command> ZsetPopCommands() { return kCommands; }

}  // namespace holdfast
