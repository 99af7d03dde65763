// The commands of those who look after locks.
#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/text/glob.h"
#include "node/command/call.h"
#include "node/command/command_table.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/work.h"
#include "node/features/locks/locks.h"

namespace holdfast {
namespace {

void Describe(Call& call, const Lock& lock) {
  Reply& reply = call.reply();
  const auto text = [&](std::string_view name, std::string_view value) {
    reply.Bulk(name);
    reply.Bulk(value);
  };
  const auto number = [&](std::string_view name, int64_t value) {
    reply.Bulk(name);
    reply.Integer(value);
  };
  const LockTable& table = call.state<Locks>().TableOf(call.work(), lock.key());
  const int64_t now_ms = MonotonicMs();
  reply.Map(4);
  text("name", lock.name);
  text("mode", lock.shared() ? "shared" : "exclusive");
  number("waiters", static_cast<int64_t>(table.waiters().CountFor(lock.name)));
  reply.Bulk("holders");
  reply.Array(lock.holders.size());
  for (const auto& [owner, tenure] : lock.holders) {
    reply.Map(5);
    text("owner", owner);
    number("token", tenure.holder.token);
    number("holds", tenure.holder.holds);
    number("ttl", call.work().ticket().leading ? tenure.Left(now_ms) : tenure.holder.ttl_ms);
    number("keepalive", tenure.lease.kept_alive() ? 1 : 0);
  }
}

// LOCK.INFO name
Status Info(Call& call) {
  const Key key(kLockDb, call.Arg(1));
  const Lock* lock = call.state<Locks>().TableOf(call.work(), key).Find(call.work(), key.name);
  if (lock == nullptr) return call.ReplyNull();
  Describe(call, *lock);
  return Ok();
}

// LOCK.LIST [MATCH pattern] [AFTER name] [COUNT count]
Status List(Call& call) {
  std::string_view pattern = "*";
  std::string_view after;
  size_t count = SIZE_MAX;
  if (call.ArgCount() % 2 == 0) return SyntaxError();
  for (size_t at = 1; at < call.ArgCount(); at += 2) {
    if (call.ArgIs(at, "match")) {
      pattern = call.Arg(at + 1);
    } else if (call.ArgIs(at, "after")) {
      after = call.Arg(at + 1);
    } else if (call.ArgIs(at, "count")) {
      TRY(count, call.IntegerIn(at + 1, 1, INT64_MAX, "ERR COUNT must be a positive integer"));
    } else {
      return SyntaxError();
    }
  }
  const Command& info = *call.commands().FindByName("lock.info");
  std::vector<const Lock*> found;
  for (const int index : call.work().held()) {
    Shard& shard = call.work().engine().shard(index);
    const LockTable::ByName& locks = call.state<Locks>().table(index).All(call.work());
    const size_t before = found.size();
    for (auto next = locks.upper_bound(after); next != locks.end() && found.size() - before < count;
         ++next) {
      const Lock& lock = next->second;
      if (GlobMatch(pattern, lock.name) && !shard.keyspace().IsHidden(lock.key()) &&
          call.Permits(info, std::array{info.name, lock.name}).ok()) {
        found.push_back(&lock);
      }
    }
  }
  std::ranges::sort(found, {}, &Lock::name);
  found.resize(std::min(found.size(), count));
  call.reply().Array(found.size());
  for (const Lock* lock : found) Describe(call, *lock);
  return Ok();
}

// LOCK.BREAK name [OWNER owner]
Status Break(Call& call) {
  const bool one_owner = call.ArgCount() == 4 && call.ArgIs(2, "owner");
  if (call.ArgCount() != 2 && !one_owner) return SyntaxError();
  const Key key(kLockDb, call.Arg(1));
  LockTable& table = call.state<Locks>().TableOf(call.work(), key);
  std::vector<std::string> owners;
  if (const Lock* lock = table.Find(call.work(), key.name)) {
    for (const auto& [owner, tenure] : lock->holders) {
      if (!one_owner || owner == call.Arg(3)) owners.push_back(owner);
    }
  }
  for (const std::string& owner : owners) {
    table.Remove(call.work(), key, owner, table.ReceiptsOf(key, owner));
  }
  table.counters().Add(LockCounter::kBreaks, owners.size());
  return call.ReplyInteger(owners.size());
}

constexpr Command kCommands[] = {
    {.name = "lock.info",
     .run = Info,
     .arity = 2,
     .flags = kReadOnly,
     .family = Family::kLock,
     .keys = OneKey(),
     .syntax = "name",
     .summary = "Describes a lock and its holders."},
    {.name = "lock.list",
     .run = List,
     .arity = -1,
     .flags = kReadOnly | kAllShards,
     .family = Family::kLock,
     .syntax = "[MATCH pattern] [AFTER name] [COUNT count]",
     .summary = "Describes the locks that are held, in the order of their names."},
    {.name = "lock.break",
     .run = Break,
     .arity = -2,
     .flags = kWrite | kDangerous,
     .family = Family::kLock,
     .keys = OneKey(),
     .syntax = "name [OWNER owner]",
     .summary = "Takes a lock from its holders, and returns how many there were."},
};

}  // namespace

std::span<const Command> LockOperatorCommands() { return kCommands; }

}  // namespace holdfast
