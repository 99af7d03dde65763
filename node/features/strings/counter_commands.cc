// Commands that treat a string as a number.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "base/text/long_double.h"
#include "base/text/number.h"
#include "node/command/arguments/expiry_options.h"
#include "node/command/call.h"

namespace holdfast {
namespace {

// What differs between counting in integers and in fractions.
struct Integers {
  using Number = int64_t;
  __extension__ using Sum = __int128;
  static constexpr std::string_view kEvent = "incrby";
  static constexpr std::string_view kExpected = "an integer or out of range";

  static std::optional<Number> Parse(std::string_view text) { return ParseInteger(text); }
  static bool Fits(Sum sum) { return sum >= INT64_MIN && sum <= INT64_MAX; }
  static void Store(Call& call, Number value) {
    call.SetString(1, NumberText(value).view(), kKeepExpiry);
  }
  static void Add(Reply& reply, Number value) { reply.Integer(value); }
};

struct Fractions {
  using Number = long double;
  using Sum = long double;
  static constexpr std::string_view kEvent = "incrbyfloat";
  static constexpr std::string_view kExpected = "a valid float";

  static std::optional<Number> Parse(std::string_view text) { return ParseLongDouble(text); }
  static bool Fits(Sum sum) { return std::isfinite(sum); }
  static void Store(Call& call, Number value) {
    call.SetString(1, FormatLongDouble(value), kKeepExpiry);
  }
  static void Add(Reply& reply, Number value) {
    const std::string text = FormatLongDouble(value);
    reply.resp3() ? reply.Raw("," + text + "\r\n") : reply.Bulk(text);
  }
};

template <typename Kind>
Result<typename Kind::Number> ParseAs(std::string_view what, std::string_view text) {
  if (const auto number = Kind::Parse(text)) return *number;
  return Error(fmt::format("ERR {} is not {}", what, Kind::kExpected));
}

template <typename Kind>
Result<typename Kind::Number> ValueOf(const Entry* entry) {
  return ParseAs<Kind>("value", entry == nullptr ? "0" : entry->string());
}

Status AddInteger(Call& call, int64_t step) {
  TRY(const Entry* entry, call.FindString(1));
  TRY(int64_t value, ValueOf<Integers>(entry));
  if (__builtin_add_overflow(value, step, &value)) {
    return Error("ERR increment or decrement would overflow");
  }
  Integers::Store(call, value);
  call.Notify(kStringEvents, Integers::kEvent, 1);
  return call.ReplyInteger(value);
}

Status Incr(Call& call) { return AddInteger(call, 1); }
Status Decr(Call& call) { return AddInteger(call, -1); }

Status IncrBy(Call& call) {
  TRY(const int64_t step, call.Integer(2));
  return AddInteger(call, step);
}

Status DecrBy(Call& call) {
  TRY(const int64_t step, call.Integer(2));
  if (step == INT64_MIN) return Error("ERR decrement would overflow");
  return AddInteger(call, -step);
}

Status IncrByFloat(Call& call) {
  TRY(const Entry* entry, call.FindString(1));
  TRY(const long double value, ValueOf<Fractions>(entry));
  TRY(const long double step, ParseAs<Fractions>("value", call.Arg(2)));
  if (!std::isfinite(value + step)) return Error("ERR increment would produce NaN or Infinity");
  const std::string text = FormatLongDouble(value + step);
  call.SetString(1, text, kKeepExpiry);
  call.Notify(kStringEvents, Fractions::kEvent, 1);
  return call.ReplyBulk(text);
}

// Values are given by their positions, 0 if absent: how to read them depends on BYFLOAT.
struct IncrExOptions {
  size_t step_at = 0;
  size_t lower_at = 0;
  size_t upper_at = 0;
  size_t time_at = 0;
  std::optional<ExpiryUnit> unit;
  bool by_float = false;
  bool saturate = false;
  bool persist = false;
  bool only_first_expiry = false;  // ENX
};

bool TakeIncrExFlag(std::string_view word, IncrExOptions& options) {
  if (IsWord(word, "saturate")) return !std::exchange(options.saturate, true);
  if (IsWord(word, "enx")) {
    return !options.persist && !std::exchange(options.only_first_expiry, true);
  }
  return IsWord(word, "persist") && !options.unit && !options.only_first_expiry &&
         !std::exchange(options.persist, true);
}

Status TakeIncrExValue(const Call& call, size_t at, IncrExOptions& options) {
  if (call.ArgIs(at, "byint") && options.step_at == 0) {
    options.step_at = at + 1;
    return ParseAs<Integers>("Increment", call.Arg(at + 1)).status();
  }
  if (call.ArgIs(at, "byfloat") && options.step_at == 0) {
    options.step_at = at + 1;
    options.by_float = true;
    TRY(const long double step, ParseAs<Fractions>("Increment", call.Arg(at + 1)));
    return std::isinf(step) ? Error("ERR BYFLOAT increment cannot be Infinity") : Ok();
  }
  const std::optional<ExpiryUnit> unit = ParseExpiryUnit(call.Arg(at));
  if (call.ArgIs(at, "lbound") && options.lower_at == 0) {
    options.lower_at = at + 1;
  } else if (call.ArgIs(at, "ubound") && options.upper_at == 0) {
    options.upper_at = at + 1;
  } else if (unit && !options.unit && !options.persist) {
    options.unit = unit;
    options.time_at = at + 1;
  } else {
    return SyntaxError();
  }
  return Ok();
}

template <typename Number>
struct BoundedStep {
  Number step = 1;
  Number lower = std::numeric_limits<Number>::lowest();
  Number upper = std::numeric_limits<Number>::max();
};

template <typename Kind>
Result<BoundedStep<typename Kind::Number>> ParseStep(const Call& call,
                                                     const IncrExOptions& options) {
  BoundedStep<typename Kind::Number> parsed;
  if (options.step_at != 0) {
    TRY(parsed.step, ParseAs<Kind>("Increment", call.Arg(options.step_at)));
  }
  if (options.lower_at != 0) {
    TRY(parsed.lower, ParseAs<Kind>("LBOUND", call.Arg(options.lower_at)));
  }
  if (options.upper_at != 0) {
    TRY(parsed.upper, ParseAs<Kind>("UBOUND", call.Arg(options.upper_at)));
  }
  if (parsed.lower > parsed.upper) return Error("ERR LBOUND can't be greater than UBOUND");
  return parsed;
}

// The expiry that the options give, or kNever.
Result<int64_t> ParseIncrExExpiry(Call& call, const IncrExOptions& options) {
  if (options.unit) {
    TRY(const int64_t expiry, ParsePositiveExpiry(call, options.time_at, *options.unit));
    return SpreadExpiry(call, call.Arg(1), *options.unit, expiry);
  }
  if (options.only_first_expiry) return Error("ERR ENX flag requires an expiration");
  return kNever;
}

template <typename Kind>
Status ReplyValueAndStep(Call& call, typename Kind::Number value, typename Kind::Number step) {
  call.reply().Array(2);
  Kind::Add(call.reply(), value);
  Kind::Add(call.reply(), step);
  return Ok();
}

template <typename Kind>
Status IncrExAs(Call& call, const IncrExOptions& options) {
  using Number = typename Kind::Number;
  using Sum = typename Kind::Sum;
  TRY(const BoundedStep<Number> asked, ParseStep<Kind>(call, options));
  TRY(const int64_t expiry, ParseIncrExExpiry(call, options));
  TRY(const Entry* entry, call.FindString(1));
  TRY(const Number old, ValueOf<Kind>(entry));
  if (!Kind::Fits(old)) return Error("ERR value cannot be Infinity");

  const Sum sum = Sum{old} + asked.step;
  const Sum bounded = std::clamp<Sum>(sum, asked.lower, asked.upper);
  if ((bounded != sum || !Kind::Fits(sum)) && !options.saturate) {
    return ReplyValueAndStep<Kind>(call, old, 0);
  }
  if (!Kind::Fits(bounded - old)) {
    return Error(options.by_float ? "ERR applied increment would be Infinity"
                                  : "ERR applied increment would overflow");
  }
  const auto value = static_cast<Number>(bounded);

  const bool had_expiry = entry != nullptr && entry->expiry() != kNever;
  const bool changes_expiry =
      options.unit ? !(options.only_first_expiry && had_expiry) : options.persist && had_expiry;
  if (changes_expiry && expiry <= call.expiry_clock_ms()) {
    ChangeExpiry(call, 1, expiry);
  } else {
    Kind::Store(call, value);
    call.Notify(kStringEvents, Kind::kEvent, 1);
    if (changes_expiry) ChangeExpiry(call, 1, expiry);
  }
  return ReplyValueAndStep<Kind>(call, value, value - old);
}

Status IncrEx(Call& call) {
  IncrExOptions options;
  for (size_t at = 2; at < call.ArgCount(); ++at) {
    if (TakeIncrExFlag(call.Arg(at), options)) continue;
    if (at + 1 == call.ArgCount()) return SyntaxError();
    TRY(TakeIncrExValue(call, at++, options));
  }
  return options.by_float ? IncrExAs<Fractions>(call, options) : IncrExAs<Integers>(call, options);
}

constexpr Command kCommands[] = {
    {.name = "incr",
     .run = Incr,
     .arity = 2,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .syntax = "key",
     .summary = "Adds one to an integer."},
    {.name = "decr",
     .run = Decr,
     .arity = 2,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .syntax = "key",
     .summary = "Takes one from an integer."},
    {.name = "incrby",
     .run = IncrBy,
     .arity = 3,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .syntax = "key increment",
     .summary = "Adds to an integer."},
    {.name = "decrby",
     .run = DecrBy,
     .arity = 3,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .syntax = "key decrement",
     .summary = "Takes from an integer."},
    {.name = "incrbyfloat",
     .run = IncrByFloat,
     .arity = 3,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .syntax = "key increment",
     .summary = "Adds to a number that may have a fraction."},
    {.name = "increx",
     .run = IncrEx,
     .arity = -2,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kString,
     .keys = OneKey(),
     .syntax = "key [BYINT increment | BYFLOAT increment] [LBOUND lowest] [UBOUND highest] "
               "[SATURATE] [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT "
               "unix-milliseconds | PERSIST] [ENX]",
     .summary = "Adds to a number within bounds, and sets when it expires."},
};

}  // namespace

std::span<const Command> CounterCommands() { return kCommands; }

}  // namespace holdfast
