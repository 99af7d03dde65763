// The commands of those who take locks.
#include <fmt/core.h>

#include <memory>
#include <optional>

#include "node/command/client.h"
#include "node/command/call.h"
#include "node/features/locks/guard.h"
#include "node/features/locks/lock_table.h"
#include "node/engine/engine.h"
#include "node/engine/blocking.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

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

LockTable& TableOf(Call& call, const Key& key) { return call.work().ShardOf(key).locks(); }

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
  if (table.serving()) return Ok();
  if (claim.wait_ms == 0 || !call.CanWait()) return call.ReplyNull();
  TRY(CheckLimit(CountLocks(call.node()).waiters, call.settings().lock_max_waiters,
                 "lock-max-waiters"));
  const auto waiter = std::make_shared<Waiter>();
  waiter->client = call.client().shared_from_this();
  waiter->request = Request(call.command(), call.ArgsFrom(0));
  waiter->timeout_ms = claim.wait_ms;
  waiter->write_timeout = [](Reply& reply) { reply.Null(); };
  waiter->shards = ShardSet(call.work().engine().ShardOfSlot(claim.key.slot()));
  waiter->places.push_back({OwnedKey(claim.key)});
  table.Enqueue(claim.key, waiter);
  call.client().BeginWait(waiter);
  call.work().worker().stats().Add(Counter::kLockWaits);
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
    work.worker().stats().Add(Counter::kLockRetries);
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
  if (lock != nullptr) {
    const bool fits = lock->holders.empty() || (claim.shared && lock->shared());
    if (!fits || !(lock->line.empty() || table.serving())) return WaitInLine(call, claim);
    TRY(CheckLimit(lock->holders.size(), settings.lock_max_sharers, "lock-max-sharers"));
  }
  TRY(CheckLimit(CountLocks(call.node()).holders, settings.lock_max_holders, "lock-max-holders"));
  work.worker().stats().Add(Counter::kLockGrants);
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
    call.work().worker().stats().Add(Counter::kLockRetries);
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

// LOCK.GUARD name token
Status Guard(Call& call) {
  // EXEC has checked it, before the first of the transaction's commands.
  if (!call.CanWait() && !call.from_script()) return call.ReplyOk();
  TRY(const bool holds, GuardHolds(call.work(), call.ArgsFrom(0)));
  if (call.from_script()) {
    return holds ? call.ReplyOk() : Error("NOTHELD this token does not hold the lock");
  }
  if (!holds) {
    return Error("NOTHELD this token does not hold the lock, so the next EXEC will not run");
  }
  AddGuard(call.work(), call.client(), call.ArgsFrom(0));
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
     .syntax = "name token",
     .summary = "Lets a transaction or script run only if the token still holds the lock."},
};

}  // namespace

std::span<const Command> LockCommands() { return kCommands; }

}  // namespace holdfast
