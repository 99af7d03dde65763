// Commands that set and report when a key expires.

#include <fmt/core.h>

#include "node/command/arguments/expiry_options.h"
#include "node/command/call.h"

namespace holdfast {
namespace {

Result<ExpiryCondition> ParseCondition(const Call& call) {
  ExpiryCondition condition;
  for (const std::string_view word : call.ArgsFrom(3)) {
    if (!condition.Add(word))
      return Error(fmt::format("ERR Unsupported option {}", word.substr(0, 128)));
  }
  if (condition.nx && (condition.xx || condition.gt || condition.lt)) {
    return Error("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (condition.gt && condition.lt) {
    return Error("ERR GT and LT options at the same time are not compatible");
  }
  return condition;
}

template <ExpiryUnit kUnit>
Status Expire(Call& call) {
  TRY(const ExpiryCondition condition, ParseCondition(call));
  TRY(const int64_t asked, ParseExpiry(call, 2, kUnit));
  const int64_t expiry = SpreadExpiry(call, call.Arg(1), kUnit, asked);
  const Entry* entry = call.Find(1);
  const bool allowed = entry != nullptr && condition.Allows(entry->expiry(), expiry);
  // Deleting a missing key drops its stale value and voids its fill lease.
  if (allowed || (entry == nullptr && expiry <= call.now_ms())) ChangeExpiry(call, 1, expiry);
  return call.ReplyInteger(allowed);
}

template <ExpiryUnit kUnit>
Status ReportExpiry(Call& call) {
  const Entry* entry = call.Peek(1);
  if (entry == nullptr) return call.ReplyInteger(-2);
  if (entry->expiry() == kNever) return call.ReplyInteger(-1);
  return call.ReplyInteger(FromUnixMs(entry->expiry(), kUnit, call.now_ms()));
}

Status Persist(Call& call) {
  const Entry* entry = call.Find(1);
  const bool expires = entry != nullptr && entry->expiry() != kNever;
  if (expires) ChangeExpiry(call, 1, kNever);
  return call.ReplyInteger(expires);
}

constexpr Command kCommands[] = {
    {.name = "expire",
     .run = Expire<ExpiryUnit::kSeconds>,
     .arity = -3,
     .flags = kWrite | kFast,
     .family = Family::kKeyspace,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key seconds [NX | XX | GT | LT]",
     .summary = "Makes a key expire after some seconds."},
    {.name = "pexpire",
     .run = Expire<ExpiryUnit::kMilliseconds>,
     .arity = -3,
     .flags = kWrite | kFast,
     .family = Family::kKeyspace,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key milliseconds [NX | XX | GT | LT]",
     .summary = "Makes a key expire after some milliseconds."},
    {.name = "expireat",
     .run = Expire<ExpiryUnit::kUnixSeconds>,
     .arity = -3,
     .flags = kWrite | kFast,
     .family = Family::kKeyspace,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key unix-seconds [NX | XX | GT | LT]",
     .summary = "Makes a key expire at a Unix time in seconds."},
    {.name = "pexpireat",
     .run = Expire<ExpiryUnit::kUnixMilliseconds>,
     .arity = -3,
     .flags = kWrite | kFast,
     .family = Family::kKeyspace,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key unix-milliseconds [NX | XX | GT | LT]",
     .summary = "Makes a key expire at a Unix time in milliseconds."},
    {.name = "ttl",
     .run = ReportExpiry<ExpiryUnit::kSeconds>,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kKeyspace,
     .keys = OneKey(),
     .syntax = "key",
     .summary = "Returns the seconds that a key has left."},
    {.name = "pttl",
     .run = ReportExpiry<ExpiryUnit::kMilliseconds>,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kKeyspace,
     .keys = OneKey(),
     .syntax = "key",
     .summary = "Returns the milliseconds that a key has left."},
    {.name = "expiretime",
     .run = ReportExpiry<ExpiryUnit::kUnixSeconds>,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kKeyspace,
     .keys = OneKey(),
     .syntax = "key",
     .summary = "Returns when a key expires, in Unix seconds."},
    {.name = "pexpiretime",
     .run = ReportExpiry<ExpiryUnit::kUnixMilliseconds>,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .family = Family::kKeyspace,
     .keys = OneKey(),
     .syntax = "key",
     .summary = "Returns when a key expires, in Unix milliseconds."},
    {.name = "persist",
     .run = Persist,
     .arity = 2,
     .flags = kWrite | kFast,
     .family = Family::kKeyspace,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key",
     .summary = "Takes a key's expiry away."},
};

}  // namespace

std::span<const Command> ExpiryCommands() { return kCommands; }

}  // namespace holdfast
