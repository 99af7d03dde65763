#include "node/command/arguments/expiry_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/glob.h"
#include "node/config/settings.h"

namespace holdfast {
namespace {

bool InSeconds(ExpiryUnit unit) {
  return unit == ExpiryUnit::kSeconds || unit == ExpiryUnit::kUnixSeconds;
}

bool IsRelative(ExpiryUnit unit) {
  return unit == ExpiryUnit::kSeconds || unit == ExpiryUnit::kMilliseconds;
}

}  // namespace

std::optional<ExpiryUnit> ParseExpiryUnit(std::string_view word) {
  if (IsWord(word, "ex")) return ExpiryUnit::kSeconds;
  if (IsWord(word, "px")) return ExpiryUnit::kMilliseconds;
  if (IsWord(word, "exat")) return ExpiryUnit::kUnixSeconds;
  if (IsWord(word, "pxat")) return ExpiryUnit::kUnixMilliseconds;
  return std::nullopt;
}

std::optional<int64_t> ToUnixMs(int64_t amount, ExpiryUnit unit, int64_t now_ms) {
  if (InSeconds(unit) && __builtin_mul_overflow(amount, 1000, &amount)) return std::nullopt;
  if (IsRelative(unit) && __builtin_add_overflow(amount, now_ms, &amount)) return std::nullopt;
  return std::min(amount, kNever - 1);
}

int64_t FromUnixMs(int64_t expiry, ExpiryUnit unit, int64_t now_ms) {
  // The latest time that a client can give is kept one lower, to tell it from kNever.
  if (expiry == kNever - 1) expiry = INT64_MAX;
  const int64_t ms = IsRelative(unit) ? expiry - now_ms : expiry;
  return InSeconds(unit) ? ms / 1000 + (ms % 1000 >= 500 ? 1 : 0) : ms;
}

Status InvalidExpireTime(const Call& call) {
  return Error(fmt::format("ERR invalid expire time in '{}' command", call.command().name));
}

Result<int64_t> ParseExpiry(const Call& call, size_t at, ExpiryUnit unit) {
  TRY(const int64_t amount, call.Integer(at));
  const std::optional<int64_t> expiry = ToUnixMs(amount, unit, call.now_ms());
  if (!expiry) return InvalidExpireTime(call);
  return *expiry;
}

Result<int64_t> ParsePositiveExpiry(const Call& call, size_t at, ExpiryUnit unit) {
  TRY(const int64_t amount, call.Integer(at));
  const std::optional<int64_t> expiry = ToUnixMs(amount, unit, call.now_ms());
  if (amount <= 0 || !expiry) return InvalidExpireTime(call);
  return *expiry;
}

int64_t SpreadExpiry(Call& call, std::string_view key, ExpiryUnit unit, int64_t expiry) {
  const Settings& settings = call.settings();
  const auto matches = [key](const std::string& pattern) { return GlobMatch(pattern, key); };
  if (std::ranges::none_of(settings.ttl_spread_keys, matches) || !IsRelative(unit) ||
      expiry == kNever || expiry <= call.now_ms() || call.mirrored()) {
    return expiry;
  }
  const auto widest =
      static_cast<int64_t>(__int128_t{expiry - call.now_ms()} * settings.ttl_spread_percent / 100);
  const int64_t room = kNever - 1 - expiry;
  return expiry + static_cast<int64_t>(call.random().Below(std::min(widest, room) + 1));
}

void ChangeExpiry(Call& call, Call::KeyArg key, int64_t expiry) {
  if (expiry <= call.expiry_clock_ms()) {
    if (call.Delete(key)) call.Notify(kGenericEvents, "del", key);
    return;
  }
  call.SetExpiry(key, expiry);
  call.Notify(kGenericEvents, expiry == kNever ? "persist" : "expire", key);
}

bool ExpiryCondition::Add(std::string_view word) {
  if (IsWord(word, "nx")) return nx = true;
  if (IsWord(word, "xx")) return xx = true;
  if (IsWord(word, "gt")) return gt = true;
  if (IsWord(word, "lt")) return lt = true;
  return false;
}

bool ExpiryCondition::Allows(int64_t current, int64_t wanted) const {
  if (current == kNever ? xx : nx) return false;
  return (!gt || wanted > current) && (!lt || wanted < current);
}

}  // namespace holdfast
