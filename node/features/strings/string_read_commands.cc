// Commands that read whole strings.

#include "node/command/batch/each_key.h"
#include "node/command/call.h"
#include "node/features/strings/set_options.h"
#include "node/features/strings/string_bounds.h"

namespace holdfast {
namespace {

Status Get(Call& call) {
  const Entry* entry = call.Find(1);
  if (entry != nullptr && entry->type() != Type::kString) return WrongType();
  call.AddString(entry);
  return Ok();
}

Status MGet(Call& call) {
  call.reply().Array(call.ArgCount() - 1);
  ForEachKey(call, 1, [&](const Key& key, size_t /*at*/) {
    const Entry* entry = call.Find(key);
    call.AddString(entry != nullptr && entry->type() == Type::kString ? entry : nullptr);
  });
  return Ok();
}

Status GetDel(Call& call) {
  TRY(Get(call));
  if (call.Delete(1)) call.Notify(kGenericEvents, "del", 1);
  return Ok();
}

Status GetEx(Call& call) {
  TRY(const SetOptions options, ParseSetOptions(call, 2, OptionsOf::kGetEx));
  TRY(const Entry* entry, call.FindString(1));
  if (entry == nullptr) {
    // Redis does not check the time here. One that has passed still asks for a deletion.
    const Result<int64_t> expiry = options.Expiry(call);
    if (expiry.ok() && *expiry <= call.now_ms()) call.Delete(1);
    return call.ReplyNull();
  }
  TRY(int64_t expiry, options.Expiry(call));
  if (options.unit) expiry = SpreadExpiry(call, call.Arg(1), *options.unit, expiry);
  call.AddString(entry);
  if (options.unit || (options.persist && entry->expiry() != kNever)) ChangeExpiry(call, 1, expiry);
  return Ok();
}

Status StrLen(Call& call) {
  TRY(const Entry* entry, call.FindString(1));
  return call.ReplyInteger(StringOrEmpty(entry).size());
}

Status Digest(Call& call) {
  TRY(const Entry* entry, call.FindString(1));
  return entry == nullptr ? call.ReplyNull() : call.ReplyBulk(DigestOf(entry->string()));
}

constexpr Command kCommands[] = {
    {.name = "get",
     .run = Get,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .copyable = true,
     .syntax = "key",
     .summary = "Returns a string."},
    {.name = "mget",
     .run = MGet,
     .arity = -2,
     .flags = kReadOnly | kFast,
     .family = Family::kString,
     .keys = KeyRange(1, -1),
     .scatter = Scatter::kElements,
     .syntax = "key [key ...]",
     .summary = "Returns several strings, with null for each key that holds none."},
    {.name = "getdel",
     .run = GetDel,
     .arity = 2,
     .flags = kWrite | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .first_key = KeyAccess::kReadsAndRemoves,
     .syntax = "key",
     .summary = "Returns a string and deletes its key."},
    {.name = "getex",
     .run = GetEx,
     .arity = -2,
     .flags = kWrite | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .syntax = "key [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | "
               "PERSIST]",
     .summary = "Returns a string and changes when it expires."},
    {.name = "strlen",
     .run = StrLen,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .first_key = KeyAccess::kNone,
     .copyable = true,
     .syntax = "key",
     .summary = "Counts the bytes of a string."},
    {.name = "digest",
     .run = Digest,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .syntax = "key",
     .summary = "Returns the XXH3 hash of a string, for IFDEQ and IFDNE."},
};

}  // namespace

std::span<const Command> StringReadCommands() { return kCommands; }

}  // namespace holdfast
