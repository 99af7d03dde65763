// Reading and writing the fields of a hash.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text/long_double.h"
#include "base/text/number.h"
#include "node/command/arguments/scan_options.h"
#include "node/command/call.h"
#include "storage/types/hash.h"

namespace holdfast {
namespace {

std::optional<std::string_view> ValueOf(const Hash* hash, std::string_view field) {
  return hash == nullptr ? std::nullopt : hash->Find(field);
}

// Returns how many of the fields are new.
Result<size_t> SetPairs(Call& call) {
  if (call.ArgCount() % 2 != 0) return WrongArity(call.command().name);
  TRY(Hash * hash, call.WriteOrCreate<Hash>(1));
  size_t added = 0;
  for (size_t at = 2; at < call.ArgCount(); at += 2) {
    added += hash->Set(call.Arg(at), call.Arg(at + 1)) ? 1 : 0;
  }
  call.Notify(kHashEvents, "hset", 1);
  return added;
}

Status HashSet(Call& call) {
  TRY(const size_t added, SetPairs(call));
  return call.ReplyInteger(added);
}

Status HashMultiSet(Call& call) {
  TRY(SetPairs(call));
  return call.ReplyOk();
}

Status HashSetIfAbsent(Call& call) {
  TRY(Hash * hash, call.WriteOrCreate<Hash>(1));
  if (hash->Find(call.Arg(2))) return call.ReplyInteger(0);
  hash->Set(call.Arg(2), call.Arg(3));
  call.Notify(kHashEvents, "hset", 1);
  return call.ReplyInteger(1);
}

Status HashGet(Call& call) {
  TRY(const Hash* hash, call.Read<Hash>(1));
  const auto value = ValueOf(hash, call.Arg(2));
  return value ? call.ReplyBulk(*value) : call.ReplyNull();
}

Status HashMultiGet(Call& call) {
  TRY(const Hash* hash, call.Read<Hash>(1));
  call.reply().Array(call.ArgCount() - 2);
  for (const std::string_view field : call.ArgsFrom(2)) {
    const auto value = ValueOf(hash, field);
    value ? call.reply().Bulk(*value) : call.reply().Null();
  }
  return Ok();
}

Status HashExists(Call& call) {
  TRY(const Hash* hash, call.Read<Hash>(1));
  return call.ReplyInteger(ValueOf(hash, call.Arg(2)).has_value());
}

Status HashValueLength(Call& call) {
  TRY(const Hash* hash, call.Read<Hash>(1));
  return call.ReplyInteger(ValueOf(hash, call.Arg(2)).value_or("").size());
}

Status HashLength(Call& call) {
  TRY(const Hash* hash, call.Read<Hash>(1));
  return call.ReplyInteger(hash == nullptr ? 0 : hash->size());
}

Status HashDelete(Call& call) {
  TRY(Hash * hash, call.Write<Hash>(1));
  if (hash == nullptr) return call.ReplyInteger(0);
  size_t removed = 0;
  for (const std::string_view field : call.ArgsFrom(2)) removed += hash->Erase(field) ? 1 : 0;
  if (removed != 0) call.Notify(kHashEvents, "hdel", 1);
  return call.ReplyInteger(removed);
}

template <bool kFields, bool kValues>
Status HashList(Call& call) {
  TRY(const Hash* hash, call.Read<Hash>(1));
  const size_t size = hash == nullptr ? 0 : hash->size();
  Reply& out = call.reply();
  (kFields && kValues) ? out.Map(size) : out.Array(size);
  if (size == 0) return Ok();
  for (const Member member : hash->fields()) {
    if (kFields) out.Bulk(member.key);
    if (kValues) out.Bulk(member.value);
  }
  return Ok();
}

Status HashIncrementBy(Call& call) {
  TRY(const int64_t step, call.Integer(3));
  TRY(Hash * hash, call.WriteOrCreate<Hash>(1));
  const auto old = ParseInteger(hash->Find(call.Arg(2)).value_or("0"));
  if (!old) return Error("ERR hash value is not an integer");
  int64_t total = 0;
  if (__builtin_add_overflow(*old, step, &total)) {
    return Error("ERR increment or decrement would overflow");
  }
  hash->Update(call.Arg(2), NumberText(total).view());
  call.Notify(kHashEvents, "hincrby", 1);
  return call.ReplyInteger(total);
}

Status HashIncrementByFloat(Call& call) {
  const auto step = ParseLongDouble(call.Arg(3));
  if (!step) return NotAFloat();
  if (!std::isfinite(*step)) return Error("ERR value is NaN or Infinity");
  TRY(Hash * hash, call.WriteOrCreate<Hash>(1));
  const auto old = ParseLongDouble(hash->Find(call.Arg(2)).value_or("0"));
  if (!old) return Error("ERR hash value is not a float");
  if (!std::isfinite(*old + *step)) return Error("ERR increment would produce NaN or Infinity");
  const std::string total = FormatLongDouble(*old + *step);
  hash->Update(call.Arg(2), total);
  call.Notify(kHashEvents, "hincrbyfloat", 1);
  return call.ReplyBulk(total);
}

Status HashRandomFields(Call& call) {
  constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
  TRY(const int64_t count, call.IntegerIn(2, -kMax, kMax));
  const bool with_values = call.ArgCount() == 4 && call.ArgIs(3, "withvalues");
  if (call.ArgCount() > 3 && !with_values) return SyntaxError();
  if (with_values && std::abs(count) > kMax / 2) return Error("ERR value is out of range");
  TRY(const Hash* hash, call.Read<Hash>(1));
  if (hash == nullptr) return call.ReplyEmptyArray();

  const size_t size = count < 0 ? -count : std::min<size_t>(count, hash->size());
  TRY(call.CheckReplyCount(with_values ? 2 * size : size));
  Reply& out = call.reply();
  out.Array(with_values && !out.resp3() ? 2 * size : size);
  const auto add = [&](Member member) {
    if (with_values && out.resp3()) out.Array(2);
    out.Bulk(member.key);
    if (with_values) out.Bulk(member.value);
  };
  if (count >= 0) {
    hash->fields().Sample(size, call.random(), add);
  } else {
    for (size_t i = 0; i < size && !out.overflowed(); ++i) add(hash->fields().Pick(call.random()));
  }
  return Ok();
}

Status HashRandomField(Call& call) {
  if (call.ArgCount() > 2) return HashRandomFields(call);
  TRY(const Hash* hash, call.Read<Hash>(1));
  if (hash == nullptr) return call.ReplyNull();
  return call.ReplyBulk(hash->fields().Pick(call.random()).key);
}

Status HashScan(Call& call) {
  TRY(const uint64_t cursor, ParseScanCursor(call.Arg(2)));
  TRY(const Hash* hash, call.Read<Hash>(1));
  if (hash == nullptr) return ScanReply(call).LastPage();
  TRY(const ScanOptions options, ParseScanOptions(call, ScanOf::kHash));
  ScanReply reply(call);
  const auto add = [&](Member member) {
    if (!options.Matches(member.key)) return;
    reply.Add(member.key);
    if (!options.no_values) reply.Add(member.value);
  };
  if (!hash->small()) {
    return reply.Page(ScanOf::kHash, cursor, options.count, [&](uint64_t from, size_t count) {
      return hash->fields().Scan(from, count, add);
    });
  }
  for (const Member member : hash->fields()) add(member);
  return reply.LastPage();
}

constexpr Command kCommands[] = {
    {.name = "hset",
     .run = HashSet,
     .arity = -4,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key field value [field value ...]",
     .summary = "Sets fields, and counts the new ones."},
    {.name = "hmset",
     .run = HashMultiSet,
     .arity = -4,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key field value [field value ...]",
     .summary = "Sets fields."},
    {.name = "hsetnx",
     .run = HashSetIfAbsent,
     .arity = 4,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kInserts,
     .syntax = "key field value",
     .summary = "Sets a field unless it exists."},
    {.name = "hget",
     .run = HashGet,
     .arity = 3,
     .flags = kReadOnly | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key field",
     .summary = "Reads a field."},
    {.name = "hmget",
     .run = HashMultiGet,
     .arity = -3,
     .flags = kReadOnly | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key field [field ...]",
     .summary = "Reads several fields."},
    {.name = "hexists",
     .run = HashExists,
     .arity = 3,
     .flags = kReadOnly | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kNone,
     .copyable = true,
     .syntax = "key field",
     .summary = "Tells whether a field exists."},
    {.name = "hstrlen",
     .run = HashValueLength,
     .arity = 3,
     .flags = kReadOnly | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kNone,
     .syntax = "key field",
     .summary = "Gives the length of a field's value."},
    {.name = "hlen",
     .run = HashLength,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kNone,
     .copyable = true,
     .syntax = "key",
     .summary = "Counts the fields."},
    {.name = "hdel",
     .run = HashDelete,
     .arity = -3,
     .flags = kWrite | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key field [field ...]",
     .summary = "Removes fields."},
    {.name = "hgetall",
     .run = HashList<true, true>,
     .arity = 2,
     .flags = kReadOnly,
     .family = Family::kHash,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key",
     .summary = "Lists the fields with their values."},
    {.name = "hkeys",
     .run = HashList<true, false>,
     .arity = 2,
     .flags = kReadOnly,
     .family = Family::kHash,
     .keys = OneKey(),
     .syntax = "key",
     .summary = "Lists the fields."},
    {.name = "hvals",
     .run = HashList<false, true>,
     .arity = 2,
     .flags = kReadOnly,
     .family = Family::kHash,
     .keys = OneKey(),
     .syntax = "key",
     .summary = "Lists the values."},
    {.name = "hincrby",
     .run = HashIncrementBy,
     .arity = 4,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .syntax = "key field increment",
     .summary = "Adds an integer to a field."},
    {.name = "hincrbyfloat",
     .run = HashIncrementByFloat,
     .arity = 4,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kHash,
     .keys = OneKey(),
     .syntax = "key field increment",
     .summary = "Adds a decimal number to a field."},
    {.name = "hrandfield",
     .run = HashRandomField,
     .arity = -2,
     .flags = kReadOnly,
     .family = Family::kHash,
     .keys = OneKey(),
     .syntax = "key [count [WITHVALUES]]",
     .summary = "Picks fields at random, with repeats if the count is negative.",
     .differs = "A count whose reply cannot fit the output limit is an error."},
    {.name = "hscan",
     .run = HashScan,
     .arity = -3,
     .flags = kReadOnly,
     .family = Family::kHash,
     .keys = OneKey(),
     .syntax = "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
     .summary = "Walks the fields a few at a time."},
};

}  // namespace

std::span<const Command> HashCommands() { return kCommands; }

}  // namespace holdfast
