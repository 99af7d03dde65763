// CL.THROTTLE, by the generic cell rate algorithm. The key holds the Unix time, in nanoseconds, at
// which its allowance will be whole again, and expires then.

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/clock.h"
#include "base/text/number.h"
#include "node/command/call.h"

namespace holdfast {
namespace {

// Wide enough for the product of any two arguments.
using Nanoseconds = __int128_t;

constexpr Nanoseconds kMillisecond = 1'000'000;
constexpr Nanoseconds kSecond = 1'000'000'000;
constexpr Nanoseconds kLongestRefill = kSecond * 86'400 * 365 * 100;

int64_t RoundUp(Nanoseconds time, Nanoseconds unit) {
  return static_cast<int64_t>((time + unit - 1) / unit);
}

Status OutOfRange(std::string_view why) {
  return Error(fmt::format("{}: {}", NotAnInteger().message(), why));
}

Result<int64_t> AtLeast(int64_t min, const Call& call, size_t at, std::string_view name) {
  const std::optional<int64_t> value = ParseInteger(call.Arg(at));
  if (value && *value >= min) return *value;
  return OutOfRange(fmt::format("{} must be {} or more", name, min));
}

struct Quota {
  int64_t limit;
  Nanoseconds interval;  // In which one unit comes back.
};

Result<Quota> ParseQuota(const Call& call) {
  TRY(const int64_t burst, AtLeast(0, call, 2, "max-burst"));
  TRY(const int64_t count, AtLeast(1, call, 3, "count"));
  TRY(const int64_t period, AtLeast(0, call, 4, "period"));
  if (period == 0) return Error("ERR zero rates are not supported");
  const Nanoseconds interval = period * kSecond / count;
  if (interval == 0) return OutOfRange("the rate is above one per nanosecond");
  if (burst >= kLongestRefill / interval) {
    return OutOfRange("a whole burst would take over 100 years to come back");
  }
  return Quota{burst + 1, interval};
}

// How long the key's allowance needs to be whole again.
Result<Nanoseconds> ReadDebt(Call& call, Nanoseconds now) {
  TRY(const Entry* entry, call.FindString(1));
  const std::optional<int64_t> whole_at = entry == nullptr ? 0 : ParseInteger(entry->string());
  if (!whole_at) return OutOfRange("the key holds a string that CL.THROTTLE did not write");
  return std::max<Nanoseconds>(*whole_at - now, 0);
}

Status Throttle(Call& call) {
  if (call.ArgCount() > 6) return WrongArity("cl.throttle");
  TRY(const Quota quota, ParseQuota(call));
  TRY(const int64_t quantity, call.ArgCount() == 6 ? AtLeast(0, call, 5, "quantity") : 1);
  // Whole milliseconds would hold any rate down to one burst in each.
  const Nanoseconds now = std::max(Nanoseconds{UnixUs()} * 1000, call.now_ms() * kMillisecond);
  TRY(Nanoseconds debt, ReadDebt(call, now));

  const Nanoseconds capacity = quota.interval * quota.limit;
  const Nanoseconds cost = quota.interval * quantity;
  const bool limited = debt + cost > capacity;
  if (!limited && cost != 0) {
    debt += cost;
    call.SetString(1, NumberText(static_cast<int64_t>(now + debt)).view(),
                   RoundUp(now + debt, kMillisecond));
    call.Notify(kStringEvents, "set", 1);
    call.Notify(kGenericEvents, "expire", 1);
  }

  Reply& reply = call.reply();
  reply.Array(5);
  reply.Integer(limited ? 1 : 0);
  reply.Integer(quota.limit);
  reply.Integer(static_cast<int64_t>(std::max<Nanoseconds>(capacity - debt, 0) / quota.interval));
  reply.Integer(limited && cost <= capacity ? RoundUp(debt + cost - capacity, kSecond) : -1);
  return call.ReplyInteger(RoundUp(debt, kSecond));
}

constexpr Command kCommands[] = {
    {.name = "cl.throttle",
     .run = Throttle,
     .arity = -5,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kCache,
     .keys = OneKey(),
     .syntax = "key max-burst count period-seconds [quantity]",
     .summary = "Takes from a rate limit, and says whether that was refused and what is left.",
     .differs = "The redis-cell module and Dragonfly have this command, and Redis does not."},
};

}  // namespace

std::span<const Command> ThrottleCommands() { return kCommands; }

}  // namespace holdfast
