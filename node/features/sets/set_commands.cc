// The members of one set, and moving one to another.
#include <algorithm>
#include <limits>
#include <string>

#include "node/command/arguments/scan_options.h"
#include "node/command/call.h"
#include "storage/types/set.h"

namespace holdfast {
namespace {

constexpr int64_t kMaxCount = std::numeric_limits<int64_t>::max();

Status SetAdd(Call& call) {
  TRY(Set * set, call.WriteOrCreate<Set>(1));
  size_t added = 0;
  for (const std::string_view member : call.ArgsFrom(2)) added += set->Add(member) ? 1 : 0;
  if (added != 0) call.Notify(kSetEvents, "sadd", 1);
  return call.ReplyInteger(added);
}

Status SetRemove(Call& call) {
  TRY(Set * set, call.Write<Set>(1));
  if (set == nullptr) return call.ReplyInteger(0);
  size_t removed = 0;
  for (const std::string_view member : call.ArgsFrom(2)) removed += set->Remove(member) ? 1 : 0;
  if (removed != 0) call.Notify(kSetEvents, "srem", 1);
  return call.ReplyInteger(removed);
}

void DeleteSource(Call& call) {
  call.Delete(1);
  call.Notify(kGenericEvents, "del", 1);
}

Status SetMove(Call& call) {
  const std::string_view member = call.Arg(3);
  TRY(Set * source, call.Write<Set>(1));
  if (source == nullptr) return call.ReplyInteger(0);
  if (call.Arg(1) == call.Arg(2)) return call.ReplyInteger(source->Contains(member));
  TRY(call.Write<Set>(2));
  if (!source->Remove(member)) return call.ReplyInteger(0);
  call.Notify(kSetEvents, "srem", 1);
  if (source->size() == 0) DeleteSource(call);
  TRY(Set * destination, call.WriteOrCreate<Set>(2));
  if (destination->Add(member)) call.Notify(kSetEvents, "sadd", 2);
  return call.ReplyInteger(1);
}

Status SetSize(Call& call) {
  TRY(const Set* set, call.Read<Set>(1));
  return call.ReplyInteger(set == nullptr ? 0 : set->size());
}

Status SetHasMember(Call& call) {
  TRY(const Set* set, call.Read<Set>(1));
  return call.ReplyInteger(set != nullptr && set->Contains(call.Arg(2)));
}

Status SetHasMembers(Call& call) {
  TRY(const Set* set, call.Read<Set>(1));
  call.reply().Array(call.ArgCount() - 2);
  for (const std::string_view member : call.ArgsFrom(2)) {
    call.reply().Integer(set != nullptr && set->Contains(member) ? 1 : 0);
  }
  return Ok();
}

Status SetPopMany(Call& call) {
  if (call.ArgCount() > 3) return SyntaxError();
  TRY(const size_t count,
      call.IntegerIn(2, 0, kMaxCount, "ERR value is out of range, must be positive"));
  TRY(Set * set, call.Write<Set>(1));
  const size_t size = set == nullptr ? 0 : std::min(count, set->size());
  Reply& out = call.reply();
  out.Set(size);
  if (size == 0) return Ok();
  call.Notify(kSetEvents, "spop", 1);
  if (size == set->size()) {
    set->ForEach([&](std::string_view member) { out.Bulk(member); });
    DeleteSource(call);
    return Ok();
  }
  for (size_t i = 0; i < size; ++i) {
    const std::string member = set->Pick(call.random());
    set->Remove(member);
    out.Bulk(member);
  }
  return Ok();
}

Status SetPop(Call& call) {
  if (call.ArgCount() > 2) return SetPopMany(call);
  TRY(Set * set, call.Write<Set>(1));
  if (set == nullptr) return call.ReplyNull();
  const std::string member = set->Pick(call.random());
  set->Remove(member);
  call.Notify(kSetEvents, "spop", 1);
  return call.ReplyBulk(member);
}

Status SetRandomMembers(Call& call) {
  if (call.ArgCount() > 3) return SyntaxError();
  TRY(const int64_t count, call.IntegerIn(2, -kMaxCount, kMaxCount));
  TRY(const Set* set, call.Read<Set>(1));
  if (set == nullptr) return call.ReplyEmptyArray();
  const size_t size = count < 0 ? -count : std::min<size_t>(count, set->size());
  TRY(call.CheckReplyCount(size));
  Reply& out = call.reply();
  out.Array(size);
  if (count >= 0) {
    set->Sample(size, call.random(), [&](std::string_view member) { out.Bulk(member); });
  } else {
    for (size_t i = 0; i < size && !out.overflowed(); ++i) out.Bulk(set->Pick(call.random()));
  }
  return Ok();
}

Status SetRandomMember(Call& call) {
  if (call.ArgCount() > 2) return SetRandomMembers(call);
  TRY(const Set* set, call.Read<Set>(1));
  return set == nullptr ? call.ReplyNull() : call.ReplyBulk(set->Pick(call.random()));
}

Status SetScan(Call& call) {
  TRY(const uint64_t cursor, ParseScanCursor(call.Arg(2)));
  TRY(const Set* set, call.Read<Set>(1));
  if (set == nullptr) return ScanReply(call).LastPage();
  TRY(const ScanOptions options, ParseScanOptions(call, ScanOf::kMembers));
  ScanReply reply(call);
  const auto add = [&](std::string_view member) {
    if (options.Matches(member)) reply.Add(member);
  };
  return reply.Page(ScanOf::kMembers, cursor, options.count,
                    [&](uint64_t from, size_t count) { return set->Scan(from, count, add); });
}

constexpr Command kCommands[] = {
    {.name = "sadd",
     .run = SetAdd,
     .arity = -3,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kSet,
     .keys = OneKey(),
     .first_key = KeyAccess::kInserts,
     .syntax = "key member [member ...]",
     .summary = "Adds members, and counts the new ones."},
    {.name = "srem",
     .run = SetRemove,
     .arity = -3,
     .flags = kWrite | kFast,
     .family = Family::kSet,
     .keys = OneKey(),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key member [member ...]",
     .summary = "Removes members."},
    {.name = "smove",
     .run = SetMove,
     .arity = 4,
     .flags = kWrite | kFast,
     .family = Family::kSet,
     .keys = KeyRange(1, 2),
     .first_key = KeyAccess::kReadsAndRemoves,
     .other_keys = KeyAccess::kInserts,
     .syntax = "source destination member",
     .summary = "Moves a member to another set."},
    {.name = "scard",
     .run = SetSize,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kSet,
     .keys = OneKey(),
     .first_key = KeyAccess::kNone,
     .copyable = true,
     .syntax = "key",
     .summary = "Counts the members."},
    {.name = "sismember",
     .run = SetHasMember,
     .arity = 3,
     .flags = kReadOnly | kFast,
     .family = Family::kSet,
     .keys = OneKey(),
     .first_key = KeyAccess::kNone,
     .copyable = true,
     .syntax = "key member",
     .summary = "Tells whether a value is a member."},
    {.name = "smismember",
     .run = SetHasMembers,
     .arity = -3,
     .flags = kReadOnly | kFast,
     .family = Family::kSet,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key member [member ...]",
     .summary = "Tells which of several values are members."},
    {.name = "spop",
     .run = SetPop,
     .arity = -2,
     .flags = kWrite | kFast,
     .family = Family::kSet,
     .keys = OneKey(),
     .first_key = KeyAccess::kReadsAndRemoves,
     .syntax = "key [count]",
     .summary = "Removes members at random and returns them."},
    {.name = "srandmember",
     .run = SetRandomMember,
     .arity = -2,
     .flags = kReadOnly,
     .family = Family::kSet,
     .keys = OneKey(),
     .syntax = "key [count]",
     .summary = "Picks members at random, with repeats if the count is negative.",
     .differs = "A count whose reply cannot fit the output limit is an error."},
    {.name = "sscan",
     .run = SetScan,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kSet,
     .keys = OneKey(),
     .syntax = "key cursor [MATCH pattern] [COUNT count]",
     .summary = "Walks the members a few at a time."},
};

}  // namespace

std::span<const Command> SetCommands() { return kCommands; }

}  // namespace holdfast
