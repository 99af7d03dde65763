// The ways in which commands state an expiry. For the thread that runs the command.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "node/command/call.h"

namespace holdfast {

enum class ExpiryUnit : uint8_t { kSeconds, kMilliseconds, kUnixSeconds, kUnixMilliseconds };

// The unit that EX, PX, EXAT or PXAT names.
std::optional<ExpiryUnit> ParseExpiryUnit(std::string_view word);
// Unix milliseconds, or nothing on overflow. The result is below kNever.
std::optional<int64_t> ToUnixMs(int64_t amount, ExpiryUnit unit, int64_t now_ms);
// The reverse, as TTL and its kin report it. `expiry` is after `now_ms`.
int64_t FromUnixMs(int64_t expiry, ExpiryUnit unit, int64_t now_ms);
// "ERR invalid expire time in 'NAME' command"
Status InvalidExpireTime(const Call& call);

// An argument as Unix milliseconds, which may be in the past. This is EXPIRE's rule: any integer.
Result<int64_t> ParseExpiry(const Call& call, size_t at, ExpiryUnit unit);
// SET's rule: the argument is above zero.
Result<int64_t> ParsePositiveExpiry(const Call& call, size_t at, ExpiryUnit unit);

// Adds what `ttl-spread-keys` asks for to an expiry that was given in `unit`. It never shortens a
// lock's lease or any other, and leaves alone a deadline, kNever and a time that has passed.
int64_t SpreadExpiry(Call& call, std::string_view key, ExpiryUnit unit, int64_t expiry);

// Gives a key that exists its new expiry, with the event for that. A time that has passed deletes
// the key, which then need not exist, and kNever makes it persist.
void ChangeExpiry(Call& call, Call::KeyArg key, int64_t expiry);

// NX, XX, GT and LT. Only XX goes with another; the command checks that, in its own words.
struct ExpiryCondition {
  // False if the word is none of the four.
  bool Add(std::string_view word);
  // `current` is kNever if there is no expiry.
  bool Allows(int64_t current, int64_t wanted) const;

  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;
};

}  // namespace holdfast
