// The commands of those who take locks.
#include <fmt/core.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/command/blocked_command.h"
#include "node/command/call.h"
#include "node/command/client.h"
#include "node/command/transaction.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "node/features/locks/locks.h"

namespace holdfast {
namespace {

using enum LockReceipts::Kind;

constexpr int64_t kMaxMs = INT32_MAX;
constexpr size_t kMaxRequestIdBytes = 128;

enum Option : uint8_t { kTtl = 1, kWait = 2, kShared = 4, kKeepAlive = 8, kRequestId = 16 };

// The arguments of a command that starts with a lock's name and an owner.
struct Claim {
  Key key;
  std::string_view owner;
  int64_t ttl_ms = 0;
  int64_t wait_ms = 0;
  bool shared = false;
  bool keep_alive = false;
  std::string_view request = {};  // Empty if there is none.
};

Status CheckSize(std::string_view what, std::string_view text, size_t limit,
                 std::string_view setting = {}) {
  if (!text.empty() && text.size() <= limit) return Ok();
  return Error(fmt::format("ERR {} must have from 1 to {} bytes{}", what, limit, setting));
}

Result<Claim> ParseClaim(const Call& call, unsigned allowed) {
  Claim claim{Key(kLockDb, call.Arg(1)), call.Arg(2)};
  size_t at = 3;
  if ((allowed & kTtl) != 0) {
    TRY(claim.ttl_ms,
        call.IntegerIn(at++, 1, kMaxMs, "ERR the TTL must be from 1 to 2147483647 milliseconds"));
  }
  const auto takes = [&](Option option, std::string_view word, size_t values) {
    const bool found = (allowed & option) != 0 && call.ArgIs(at, word);
    if (found) allowed &= ~option;
    return found && at + values < call.ArgCount();
  };
  for (; at < call.ArgCount(); ++at) {
    if (takes(kShared, "shared", 0)) {
      claim.shared = true;
    } else if (takes(kKeepAlive, "keepalive", 0)) {
      claim.keep_alive = true;
    } else if (takes(kWait, "wait", 1)) {
      TRY(claim.wait_ms,
          call.IntegerIn(++at, 0, kMaxMs, "ERR WAIT must be from 0 to 2147483647 milliseconds"));
    } else if (takes(kRequestId, "request", 1)) {
      claim.request = call.Arg(++at);
      TRY(CheckSize("a REQUEST id", claim.request, kMaxRequestIdBytes));
    } else {
      return SyntaxError();
    }
  }
  return claim;
}

Status NotHeld() { return Error("NOTHELD this owner does not hold the lock"); }

// Without a log, a restart would forget a promise that its holder still counts on.
Status MayPromise(Call& call) {
  if (call.work().ticket().logging || call.settings().lock_without_log) return Ok();
  return Error(
      "ERR locks need the log to survive a restart: set appendonly yes, or accept that a restart "
      "forgets their holders with lock-without-log yes");
}

Status CheckLimit(size_t count, int limit, std::string_view setting) {
  if (count < static_cast<size_t>(limit)) return Ok();
  return Error(fmt::format("ERR the limit of {} is reached ({})", limit, setting));
}

LockTable& TableOf(Call& call, const Key& key) {
  return call.state<Locks>().TableOf(call.work(), key);
}

const Lock::Tenure* FindTenure(Call& call, const Claim& claim) {
  const Lock* lock = TableOf(call, claim.key).Find(call.work(), claim.key.name);
  return lock == nullptr ? nullptr : lock->Find(claim.owner);
}

// Stores the holder, with a lease of the length that the claim asks for.
void Grant(Call& call, const Claim& claim, Holder holder) {
  Client& client = call.client();
  std::optional<Lease::Pulse> pulse;
  if (claim.keep_alive) {
    client.renews_leases = true;
    pulse = {client.weak_from_this(), client.heard_ms};
  }
  holder.ttl_ms = claim.ttl_ms;
  TableOf(call, claim.key)
      .Put(call.work(), claim.key, claim.owner, std::move(holder), std::move(pulse));
}

// Counts one more hold, and replies with the token.
Status AddHold(Call& call, const Claim& claim, Holder holder) {
  const int64_t token = holder.token;
  ++holder.holds;
  holder.receipts.Add(kAcquire, claim.request, token, call.settings().lock_remembered_requests);
  Grant(call, claim, std::move(holder));
  return call.ReplyInteger(token);
}

Status WaitInLine(Call& call, const Claim& claim) {
  LockTable& table = TableOf(call, claim.key);
  if (table.waiters().serving()) return Ok();
  if (claim.wait_ms == 0 || !call.CanWait()) return call.ReplyNull();
  TRY(CheckLimit(call.state<Locks>().Counts().waiters, call.settings().lock_max_waiters,
                 "lock-max-waiters"));
  const auto waiter = std::make_shared<BlockedCommand>(call.client(), call.command(),
                                                       call.ArgsFrom(0), claim.wait_ms);
  waiter->write_timeout = [](Reply& reply) { reply.Null(); };
  waiter->places.push_back({OwnedKey(claim.key)});
  table.waiters().Enqueue(claim.key.name, waiter);
  call.client().BeginWait(waiter);
  table.counters().Add(LockCounter::kWaits);
  return Ok();
}

// LOCK.ACQUIRE name owner ttl-ms [WAIT ms] [SHARED] [KEEPALIVE] [REQUEST id]
Status Acquire(Call& call) {
  const Settings& settings = call.settings();
  TRY(const Claim claim, ParseClaim(call, kTtl | kWait | kShared | kKeepAlive | kRequestId));
  TRY(CheckSize("a lock's name", claim.key.name, settings.lock_max_name_len,
                " (lock-max-name-len)"));
  TRY(CheckSize("an owner", claim.owner, settings.lock_max_name_len, " (lock-max-name-len)"));
  TRY(MayPromise(call));
  Work& work = call.work();
  LockTable& table = TableOf(call, claim.key);
  const Lock* lock = table.Find(work, claim.key.name);
  const Lock::Tenure* own = lock == nullptr ? nullptr : lock->Find(claim.owner);
  LockReceipts receipts = table.ReceiptsOf(claim.key, claim.owner);

  if (const std::optional<int64_t> token = receipts.Find(kAcquire, claim.request)) {
    table.counters().Add(LockCounter::kRetries);
    if (own == nullptr || own->holder.token != *token) {
      return Error("NOTHELD this request was granted before, and that hold has ended");
    }
    // The client counts its lease from when it sent the retry.
    Grant(call, claim, own->holder);
    return call.ReplyInteger(*token);
  }
  if (own != nullptr) {
    // Two readers that each waited to become the writer would wait for ever.
    if (own->holder.shared && !claim.shared) {
      return Error("ERR this owner holds the lock SHARED, and must release it to take it alone");
    }
    return AddHold(call, claim, own->holder);
  }
  const bool fits = lock == nullptr || (claim.shared && lock->shared());
  const bool first = table.waiters().serving() || table.waiters().CountFor(claim.key.name) == 0;
  if (!fits || !first) return WaitInLine(call, claim);
  if (lock != nullptr) {
    TRY(CheckLimit(lock->holders.size(), settings.lock_max_sharers, "lock-max-sharers"));
  }
  TRY(CheckLimit(call.state<Locks>().Counts().holders, settings.lock_max_holders,
                 "lock-max-holders"));
  table.counters().Add(LockCounter::kGrants);
  return AddHold(call, claim,
                 {.token = table.TakeToken(work, claim.key),
                  .shared = claim.shared,
                  .receipts = std::move(receipts)});
}

// LOCK.RELEASE name owner [REQUEST id]
Status Release(Call& call) {
  TRY(const Claim claim, ParseClaim(call, kRequestId));
  LockTable& table = TableOf(call, claim.key);
  const Lock::Tenure* own = FindTenure(call, claim);
  if (const auto left = table.ReceiptsOf(claim.key, claim.owner).Find(kRelease, claim.request)) {
    table.counters().Add(LockCounter::kRetries);
    return call.ReplyInteger(*left);
  }
  if (own == nullptr) return NotHeld();
  Holder holder = own->holder;
  const int64_t left = --holder.holds;
  holder.receipts.Add(kRelease, claim.request, left, call.settings().lock_remembered_requests);
  if (left == 0) {
    table.Remove(call.work(), claim.key, claim.owner, holder.receipts);
  } else {
    table.Amend(call.work(), claim.key, claim.owner, std::move(holder));
  }
  return call.ReplyInteger(left);
}

// LOCK.RENEW name owner ttl-ms [KEEPALIVE]
Status Renew(Call& call) {
  TRY(const Claim claim, ParseClaim(call, kTtl | kKeepAlive));
  const Lock::Tenure* own = FindTenure(call, claim);
  if (own == nullptr) return NotHeld();
  TRY(MayPromise(call));
  Grant(call, claim, own->holder);
  return call.ReplyOk();
}

// Whether LOCK.GUARD's token holds the lock now. A token never comes back, so one that holds at
// EXEC has held since it was guarded.
Result<bool> GuardHolds(Call& call) {
  TRY(const int64_t token, call.IntegerIn(2, 1, INT64_MAX, "ERR a token is a positive integer"));
  Work& work = call.work();
  if (work.ticket().loading) return LoadingError();
  if (!work.ticket().leading) return ReadOnlyError();
  const Key key(kLockDb, call.Arg(1));
  LockTable& table = TableOf(call, key);
  if (table.IsHeldBy(work, key.name, token)) return true;
  table.counters().Add(LockCounter::kGuardRefusals);
  return false;
}

// LOCK.GUARD name token
Status Guard(Call& call) {
  // EXEC has checked it, before the first of the transaction's commands.
  if (!call.CanWait() && !call.from_script()) return call.ReplyOk();
  TRY(const bool holds, GuardHolds(call));
  if (call.from_script()) {
    return holds ? call.ReplyOk() : Error("NOTHELD this token does not hold the lock");
  }
  if (!holds) {
    return Error("NOTHELD this token does not hold the lock, so the next EXEC will not run");
  }
  Watch& watch = call.client().BeginWatch();
  const Args words = call.ArgsFrom(0);
  watch.conditions.emplace(std::vector<std::string>(words.begin(), words.end()), &call.command());
  watch.shards.Add(call.work().engine().ShardOfSlot(SlotOf(call.Arg(1))));
  return call.ReplyOk();
}

// None has kGrows: locks have limits of their own, and must work while the cache is full.
constexpr Command kCommands[] = {
    {.name = "lock.acquire",
     .run = Acquire,
     .arity = -4,
     .flags = kWrite | kBlocking,
     .family = Family::kLock,
     .keys = OneKey(),
     .syntax = "name owner ttl-ms [WAIT ms] [SHARED] [KEEPALIVE] [REQUEST id]",
     .summary = "Takes a lock, and returns its fencing token, or nil if others have it."},
    {.name = "lock.release",
     .run = Release,
     .arity = -3,
     .flags = kWrite | kFast,
     .family = Family::kLock,
     .keys = OneKey(),
     .syntax = "name owner [REQUEST id]",
     .summary = "Gives up one hold of a lock, and returns how many are left."},
    {.name = "lock.renew",
     .run = Renew,
     .arity = -4,
     .flags = kWrite | kFast,
     .family = Family::kLock,
     .keys = OneKey(),
     .syntax = "name owner ttl-ms [KEEPALIVE]",
     .summary = "Makes a lease last at least this long from now."},
    {.name = "lock.guard",
     .run = Guard,
     .arity = 3,
     .flags = kFast | kOwnThread,
     .family = Family::kLock,
     .keys = OneKey(),
     .first_key = KeyAccess::kReads,
     .condition = GuardHolds,
     .syntax = "name token",
     .summary = "Lets a transaction or script run only if the token still holds the lock."},
};

}  // namespace

std::span<const Command> LockCommands() { return kCommands; }

}  // namespace holdfast
