// Commands that replace or delete whole strings.

#include "node/command/batch/each_key.h"
#include "node/command/call.h"
#include "node/features/strings/set_options.h"

namespace holdfast {
namespace {

// An expiry that has passed leaves no key.
void Assign(Call& call, Call::KeyArg key, std::string_view value, int64_t expiry) {
  if (expiry <= call.expiry_clock_ms()) {
    if (call.Delete(key)) call.Notify(kGenericEvents, "del", key);
    return;
  }
  call.SetString(key, value, expiry);
  call.Notify(kStringEvents, "set", key);
  if (expiry != kNever) call.Notify(kGenericEvents, "expire", key);
}

int64_t ExpiryOf(const Entry* entry) { return entry == nullptr ? kNever : entry->expiry(); }

// SET NX with a TTL is how locks are taken, and a dead holder's must be free on time.
int64_t Spread(Call& call, std::string_view key, const SetOptions& options, int64_t expiry) {
  if (!options.unit || options.only_if_absent) return expiry;
  return SpreadExpiry(call, key, *options.unit, expiry);
}

Result<bool> MayReplace(const SetOptions& options, const Entry* old) {
  if (old == nullptr) {
    return !options.only_if_present && !(options.condition && options.condition->wants_equal);
  }
  if (options.get && old->type() != Type::kString) return WrongType();
  if (options.only_if_absent) return false;
  if (!options.condition) return true;
  if (old->type() != Type::kString) return WrongType();
  return options.condition->HoldsFor(old->string());
}

[[gnu::noinline]] Status SetWithOptions(Call& call) {
  TRY(const SetOptions options, ParseSetOptions(call, 3, OptionsOf::kSet));
  TRY(const int64_t expiry, options.Expiry(call));
  const Entry* old = call.Find(1);
  TRY(const bool allowed, MayReplace(options, old));
  if (options.get) call.AddString(old);
  if (allowed && options.keep_ttl) {
    call.SetString(1, call.Arg(2), ExpiryOf(old));
    call.Notify(kStringEvents, "set", 1);
  } else if (allowed) {
    Assign(call, 1, call.Arg(2), Spread(call, call.Arg(1), options, expiry));
  } else if (old == nullptr) {
    call.Delete(1);  // It meant to replace what a stale value or a running fill would give.
  }
  if (options.get) return Ok();
  return allowed ? call.ReplyOk() : call.ReplyNull();
}

Status SetValue(Call& call) {
  if (call.ArgCount() > 3) return SetWithOptions(call);
  call.SetString(1, call.Arg(2));
  call.Notify(kStringEvents, "set", 1);
  return call.ReplyOk();
}

Status SetNx(Call& call) {
  const bool absent = call.Find(1) == nullptr;
  if (absent) Assign(call, 1, call.Arg(2), kNever);
  return call.ReplyInteger(absent);
}

template <ExpiryUnit kUnit>
Status SetEx(Call& call) {
  TRY(const int64_t expiry, ParsePositiveExpiry(call, 2, kUnit));
  Assign(call, 1, call.Arg(3), SpreadExpiry(call, call.Arg(1), kUnit, expiry));
  return call.ReplyOk();
}

Status GetSet(Call& call) {
  TRY(const Entry* old, call.FindString(1));
  call.AddString(old);
  Assign(call, 1, call.Arg(2), kNever);
  return Ok();
}

// Whether every key among the pairs from `first` to `end` is present, or every one absent.
bool AllKeysAre(bool present, Call& call, size_t first, size_t end) {
  for (size_t at = first; at < end; at += 2) {
    if ((call.Find(at) != nullptr) != present) return false;
  }
  return true;
}

void AssignPairs(Call& call) {
  ForEachKey(call, 2,
             [&](const Key& key, size_t at) { Assign(call, key, call.Arg(at + 1), kNever); });
}

Status MSet(Call& call) {
  if (call.ArgCount() % 2 == 0) return WrongArity("mset");
  AssignPairs(call);
  return call.ReplyOk();
}

Status MSetNx(Call& call) {
  if (call.ArgCount() % 2 == 0) return WrongArity("msetnx");
  const bool absent = AllKeysAre(false, call, 1, call.ArgCount());
  if (absent) AssignPairs(call);
  return call.ReplyInteger(absent);
}

Status MSetEx(Call& call) {
  TRY(const int64_t pairs, call.IntegerIn(1, 1, INT32_MAX, "ERR invalid numkeys value"));
  const size_t end = 2 + 2 * static_cast<size_t>(pairs);
  if (end > call.ArgCount()) return Error("ERR wrong number of key-value pairs");
  TRY(const SetOptions options, ParseSetOptions(call, end, OptionsOf::kMSetEx));
  TRY(const int64_t expiry, options.Expiry(call));
  if ((options.only_if_absent || options.only_if_present) &&
      !AllKeysAre(options.only_if_present, call, 2, end)) {
    for (size_t at = 2; options.only_if_present && at < end; at += 2) {
      if (call.Peek(at) == nullptr) call.Delete(at);  // As for SET XX.
    }
    return call.ReplyInteger(0);
  }
  for (size_t at = 2; at < end; at += 2) {
    const Key key = call.KeyAt(at);
    if (expiry <= call.expiry_clock_ms()) {
      if (call.Delete(key)) call.Notify(kExpiredEvents, "expired", key);
      continue;
    }
    call.SetString(
        key, call.Arg(at + 1),
        options.keep_ttl ? ExpiryOf(call.Peek(key)) : Spread(call, key.name, options, expiry));
    if (options.unit) call.Notify(kGenericEvents, "expire", key);
    call.Notify(kStringEvents, "set", key);
  }
  return call.ReplyInteger(1);
}

// A missing key is deleted on any condition, which drops its stale value and voids its fill lease.
Status DeleteIf(Call& call, bool condition) {
  const bool deleted = condition && call.Delete(1);
  if (deleted) call.Notify(kGenericEvents, "del", 1);
  return call.ReplyInteger(deleted);
}

Status DelEx(Call& call) {
  if (call.ArgCount() == 2) return DeleteIf(call, true);
  if (call.ArgCount() != 4) return WrongArity("delex");
  const Entry* entry = call.Find(1);
  if (entry == nullptr) return DeleteIf(call, true);
  if (entry->type() != Type::kString) {
    return Error("ERR Key should be of string type if conditions are specified");
  }
  const auto condition = ValueCondition::Parse(call.Arg(2), call.Arg(3));
  if (!condition) return Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
  TRY(const bool holds, condition->HoldsFor(entry->string()));
  return DeleteIf(call, holds);
}

Status DelIfEq(Call& call) {
  TRY(const Entry* entry, call.FindString(1));
  return DeleteIf(call, entry == nullptr || entry->string() == call.Arg(2));
}

bool IsCondition(std::string_view word) { return ValueCondition::Parse(word, "").has_value(); }

KeyAccess AccessOfSet(Args args) {
  const Args options = args.subspan(3);
  if (std::ranges::any_of(options, [](std::string_view word) { return IsWord(word, "get"); })) {
    return KeyAccess::kReadsAndWrites;
  }
  return std::ranges::any_of(options, IsCondition) ? KeyAccess::kWrites : KeyAccess::kOverwrites;
}

KeyAccess AccessOfDelEx(Args args) {
  return std::ranges::any_of(args.subspan(2), IsCondition) ? KeyAccess::kRemoves
                                                           : KeyAccess::kDeletes;
}

constexpr Command kCommands[] = {
    {.name = "set",
     .run = SetValue,
     .arity = -3,
     .flags = kWrite | kGrows,
     .family = Family::kString,
     .keys = {.first = 1, .last = 1, .access = AccessOfSet},
     .quick = true,
     .syntax =
         "key value [NX | XX | IFEQ value | IFNE value | IFDEQ digest | IFDNE digest] [GET] [EX "
         "seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | KEEPTTL]",
     .summary = "Stores a string in place of any value, if the condition holds."},
    {.name = "setnx",
     .run = SetNx,
     .arity = 3,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .first_key = KeyAccess::kCreates,
     .syntax = "key value",
     .summary = "Stores a string unless the key exists."},
    {.name = "setex",
     .run = SetEx<ExpiryUnit::kSeconds>,
     .arity = 4,
     .flags = kWrite | kGrows,
     .family = Family::kString,
     .keys = OneKey(),
     .first_key = KeyAccess::kOverwrites,
     .syntax = "key seconds value",
     .summary = "Stores a string for some seconds."},
    {.name = "psetex",
     .run = SetEx<ExpiryUnit::kMilliseconds>,
     .arity = 4,
     .flags = kWrite | kGrows,
     .family = Family::kString,
     .keys = OneKey(),
     .first_key = KeyAccess::kOverwrites,
     .syntax = "key milliseconds value",
     .summary = "Stores a string for some milliseconds."},
    {.name = "getset",
     .run = GetSet,
     .arity = 3,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .syntax = "key value",
     .summary = "Stores a string and returns the one before."},
    {.name = "mset",
     .run = MSet,
     .arity = -3,
     .flags = kWrite | kGrows,
     .family = Family::kString,
     .keys = KeyRange(1, -1, 2),
     .first_key = KeyAccess::kOverwrites,
     .other_keys = KeyAccess::kOverwrites,
     .scatter = Scatter::kAllOk,
     .syntax = "key value [key value ...]",
     .summary = "Stores several strings at once."},
    {.name = "msetnx",
     .run = MSetNx,
     .arity = -3,
     .flags = kWrite | kGrows,
     .family = Family::kString,
     .keys = KeyRange(1, -1, 2),
     .first_key = KeyAccess::kCreates,
     .other_keys = KeyAccess::kCreates,
     .syntax = "key value [key value ...]",
     .summary = "Stores several strings, or none if one of the keys exists."},
    {.name = "msetex",
     .run = MSetEx,
     .arity = -4,
     .flags = kWrite | kGrows,
     .family = Family::kString,
     .keys = {.count_at = 1, .count_step = 2},
     .first_key = KeyAccess::kOverwrites,
     .other_keys = KeyAccess::kOverwrites,
     .syntax = "numkeys key value [key value ...] [NX | XX] [EX seconds | PX milliseconds | EXAT "
               "unix-seconds | PXAT unix-milliseconds | KEEPTTL]",
     .summary = "Stores several strings with one expiry, all or none."},
    {.name = "delex",
     .run = DelEx,
     .arity = -2,
     .flags = kWrite | kFast,
     .family = Family::kString,
     .keys = {.first = 1, .last = 1, .access = AccessOfDelEx},
     .first_key = KeyAccess::kRemoves,
     .syntax = "key [IFEQ value | IFNE value | IFDEQ digest | IFDNE digest]",
     .summary = "Deletes a key if its string meets the condition."},
    {.name = "delifeq",
     .run = DelIfEq,
     .arity = 3,
     .flags = kWrite | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .first_key = KeyAccess::kRemoves,
     .syntax = "key value",
     .summary = "Deletes a key if it holds this string.",
     .differs = "Valkey has this command, and Redis does not."},
};

}  // namespace

std::span<const Command> StringWriteCommands() { return kCommands; }

}  // namespace holdfast
