// CACHE.*: reads that let one caller load a missing key, and that caller's answers.

#include <fmt/core.h>

#include <array>
#include <initializer_list>
#include <optional>

#include "node/command/arguments/expiry_options.h"
#include "node/command/call.h"
#include "node/command/command_table.h"
#include "node/engine/work.h"
#include "node/features/acl/login.h"
#include "node/features/acl/user.h"
#include "node/features/cache/cache.h"
#include "storage/keyspace/shadow.h"

namespace holdfast {
namespace {

constexpr int64_t kDefaultLeaseMs = 10'000;
constexpr int64_t kHourMs = 3'600'000;
// Three of these and the present time cannot overflow.
constexpr int64_t kLongestTtlMs = INT64_MAX / 4;

// An option that takes milliseconds.
struct Duration {
  std::string_view name;
  int64_t min;
  int64_t max;
  std::optional<int64_t> ms = {};
};

Status ParseDurations(const Call& call, size_t at, std::initializer_list<Duration*> options) {
  for (; at < call.ArgCount(); at += 2) {
    Duration* option = nullptr;
    for (Duration* known : options) {
      if (call.ArgIs(at, known->name)) option = known;
    }
    if (option == nullptr || option->ms || at + 1 == call.ArgCount()) return SyntaxError();
    const Result<int64_t> ms = call.Integer(at + 1);
    if (!ms.ok() || *ms < option->min || *ms > option->max) {
      return Error(fmt::format("ERR invalid {} time in '{}' command: give {} to {} milliseconds",
                               option->name == "px" ? "expire" : option->name, call.command().name,
                               option->min, option->max));
    }
    option->ms = *ms;
  }
  return Ok();
}

Result<int64_t> ParseToken(const Call& call) {
  return call.IntegerIn(2, 1, INT64_MAX, "ERR invalid token: give the one that CACHE.GET returned");
}

FillLeases& LeasesOf(Call& call, const Key& key) {
  return call.state<Cache>().LeasesOf(call.work(), key);
}

void WriteAnswer(Reply& reply, std::string_view state, std::optional<std::string_view> value,
                 std::optional<int64_t> token) {
  reply.Array(3);
  reply.Bulk(state);
  value ? reply.Bulk(*value) : reply.Null();
  token ? reply.Integer(*token) : reply.Null();
}

Status Answer(Call& call, std::string_view state, std::optional<std::string_view> value = {},
              std::optional<int64_t> token = {}) {
  WriteAnswer(call.reply(), state, value, token);
  return Ok();
}

// A caller that could not fill would only keep the lease from those who can.
bool MayFill(Call& call) {
  const std::array<std::string_view, 4> fill = {"cache.fill", call.Arg(1), "1", ""};
  // Call::Permits may update the login, and the parts of a batch run on several threads.
  const User& user = UserOf(call.client());
  return call.MayWrite().ok() &&
         (user.unrestricted || !user.Check(*call.commands().FindByName(fill[0]), fill));
}

std::optional<std::string_view> FindStale(Keyspace& keyspace, const Key& key, const Entry* shadow) {
  if (IsShadowOf(Shadow::kStale, shadow)) return StaleValue(*shadow);
  // A replica hides an expired key until its primary has moved the value.
  const Entry* expired = IsShadowOf(Shadow::kGrace, shadow) ? keyspace.FindStored(key) : nullptr;
  if (expired == nullptr) return std::nullopt;
  return expired->string();
}

Status GetMissing(Call& call, int64_t lease_ms, int64_t wait_ms) {
  const Key key = call.KeyAt(1);
  const Entry* shadow = call.Find(Counterpart(key));
  if (IsShadowOf(Shadow::kAbsent, shadow)) return Answer(call, "absent");
  const auto stale = FindStale(call.work().KeyspaceOf(key), key, shadow);
  const std::string_view state = stale ? "stale" : "miss";

  if (!LeasesOf(call, key).Taken(key)) {
    if (!MayFill(call)) return Answer(call, state, stale);
    const Result<int64_t> token =
        call.state<Cache>().Grant(call.work(), key, call.client(), lease_ms);
    if (token.ok()) return Answer(call, state, stale, *token);
    return stale ? Answer(call, state, stale) : token.status();
  }
  if (stale || wait_ms == 0 || !call.CanWait()) return Answer(call, state, stale);
  // It has to learn that the lease is free though the key is missing. If the lease is taken again,
  // those behind it would go on waiting too.
  return call.Block(1, 1, Type::kString, wait_ms,
                    {.runs_without_key = true,
                     .blocks_line = true,
                     .write_timeout = [](Reply& reply) { WriteAnswer(reply, "miss", {}, {}); }});
}

Status Get(Call& call) {
  Duration lease{"lease", 1, kHourMs};
  Duration wait{"wait", 0, kHourMs};
  TRY(ParseDurations(call, 2, {&lease, &wait}));
  TRY(const Entry* entry, call.FindString(1));
  if (entry == nullptr) {
    return GetMissing(call, lease.ms.value_or(kDefaultLeaseMs), wait.ms.value_or(0));
  }
  call.reply().Raw("*3\r\n$3\r\nhit\r\n");
  call.AddString(entry);
  return call.ReplyNull();
}

int64_t JitteredExpiry(Call& call, int64_t ttl_ms, std::optional<int64_t> jitter_ms) {
  const int64_t expiry = call.now_ms() + ttl_ms;
  if (!jitter_ms) return SpreadExpiry(call, call.Arg(1), ExpiryUnit::kMilliseconds, expiry);
  return expiry + static_cast<int64_t>(call.random().Below(*jitter_ms + 1));
}

Status Fill(Call& call) {
  TRY(const int64_t token, ParseToken(call));
  Duration ttl{"px", 1, kLongestTtlMs};
  Duration stale{"stale", 0, kLongestTtlMs};
  Duration jitter{"jitter", 0, kLongestTtlMs};
  TRY(ParseDurations(call, 4, {&ttl, &stale, &jitter}));
  if (!ttl.ms && (stale.ms || jitter.ms)) return Error("ERR STALE and JITTER need PX");

  const Key key = call.KeyAt(1);
  if (!LeasesOf(call, key).Redeem(call.work(), key, token)) return call.ReplyInteger(0);
  const int64_t expiry = ttl.ms ? JitteredExpiry(call, *ttl.ms, jitter.ms) : kNever;
  call.SetString(key, call.Arg(3), expiry);
  if (const int64_t grace_ms = stale.ms.value_or(0); grace_ms != 0) {
    call.work().KeyspaceOf(key).SetShadow(key, Shadow::kGrace, {}, expiry + grace_ms);
  }
  call.Notify(kStringEvents, "set", key);
  if (ttl.ms) call.Notify(kGenericEvents, "expire", key);
  return call.ReplyInteger(1);
}

Status Absent(Call& call) {
  TRY(const int64_t token, ParseToken(call));
  Duration ttl{"px", 1, kLongestTtlMs};
  Duration jitter{"jitter", 0, kLongestTtlMs};
  TRY(ParseDurations(call, 3, {&ttl, &jitter}));
  if (!ttl.ms) return Error("ERR CACHE.ABSENT needs PX");

  const Key key = call.KeyAt(1);
  if (!LeasesOf(call, key).Redeem(call.work(), key, token)) return call.ReplyInteger(0);
  call.work().KeyspaceOf(key).SetShadow(key, Shadow::kAbsent, {},
                                        JitteredExpiry(call, *ttl.ms, jitter.ms));
  return call.ReplyInteger(1);
}

Status Abandon(Call& call) {
  TRY(const int64_t token, ParseToken(call));
  const Key key = call.KeyAt(1);
  return call.ReplyInteger(LeasesOf(call, key).Redeem(call.work(), key, token));
}

constexpr Command kCommands[] = {
    {.name = "cache.get",
     .run = Get,
     .arity = -2,
     .flags = kReadOnly | kFast | kBlocking | kSeldomBlocks | kUsesExpired,
     .family = Family::kCache,
     .keys = OneKey(),
     .quick = true,
     .syntax = "key [LEASE milliseconds] [WAIT milliseconds]",
     .summary = "Returns a state, a value, and for one caller a token to fill the key with."},
    {.name = "cache.fill",
     .run = Fill,
     .arity = -4,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kCache,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key token value [PX milliseconds] [STALE milliseconds] [JITTER milliseconds]",
     .summary = "Stores a string, unless the lease has lapsed or the key was written since."},
    {.name = "cache.absent",
     .run = Absent,
     .arity = -5,
     .flags = kWrite | kGrows | kFast,
     .family = Family::kCache,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key token PX milliseconds [JITTER milliseconds]",
     .summary = "Remembers for a time that there is nothing to fill the key with."},
    {.name = "cache.abandon",
     .run = Abandon,
     .arity = 3,
     .flags = kWrite | kFast,
     .family = Family::kCache,
     .keys = OneKey(),
     .first_key = KeyAccess::kWrites,
     .syntax = "key token",
     .summary = "Gives up a fill lease, which passes to the next caller."},
};

}  // namespace

std::span<const Command> CacheCommands() { return kCommands; }

}  // namespace holdfast
