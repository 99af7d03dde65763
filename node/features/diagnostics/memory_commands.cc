#include <fmt/core.h>

#include "base/allocator.h"
#include "node/command/call.h"
#include "node/config/settings.h"
#include "node/engine/compactor.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/scripting/scripting.h"

namespace holdfast {
namespace {

// MEMORY USAGE key [SAMPLES count]
Status MemoryUsage(Call& call) {
  for (size_t at = 3; at < call.ArgCount(); at += 2) {
    if (!call.ArgIs(at, "samples") || at + 1 == call.ArgCount()) return SyntaxError();
    TRY(const int64_t samples, call.Integer(at + 1));
    if (samples < 0) return SyntaxError();
  }
  const Entry* entry = call.Peek(2);
  return entry == nullptr ? call.ReplyNull()
                          : call.ReplyInteger(entry->MemoryUsage() + sizeof(void*));
}

// MEMORY STATS
Status MemoryStats(Call& call) {
  Engine& engine = call.work().engine();
  uint64_t keys = 0;
  for (const int shard : engine.all_shards()) {
    for (const ShardFigures::Counts& counts : engine.shard(shard).figures().databases)
      keys += counts.keys;
  }
  const uint64_t used = engine.memory().used();
  const std::pair<std::string_view, uint64_t> figures[] = {
      {"peak.allocated", std::max(used, engine.memory().peak())},
      {"total.allocated", used},
      {"clients.normal", engine.memory().buffers()},
      {"aof.buffer", engine.marks().uncommitted_bytes()},
      {"lua.caches", call.state<Diagnostics>().sources().scripting.stats().cached_script_bytes},
      {"keys.count", keys},
      {"keys.bytes-per-key", keys == 0 ? 0 : used / keys},
      {"dataset.bytes", used},
      {"allocator.resident", ResidentBytes()},
  };
  call.reply().Map(std::size(figures));
  for (const auto& [name, value] : figures) {
    call.reply().Bulk(name);
    call.reply().Integer(static_cast<int64_t>(value));
  }
  return Ok();
}

// MEMORY DOCTOR
Status MemoryDoctor(Call& call) {
  constexpr uint64_t kMegabyte = 1 << 20;
  constexpr uint64_t kNotable = 128 * kMegabyte;
  const uint64_t data = call.work().engine().memory().used();
  const uint64_t buffers = call.work().engine().memory().buffers();
  const uint64_t resident = ResidentBytes();
  const uint64_t limit = call.settings().maxmemory;
  std::string text =
      fmt::format("The data takes {} MB, client buffers {} MB, and the process {} MB.\n",
                  data / kMegabyte, buffers / kMegabyte, resident / kMegabyte);
  if (buffers > kNotable)
    text += "Client buffers are large. CLIENT LIST shows whose, as tot-mem.\n";
  if (resident > 2 * (data + buffers) + kNotable) {
    text +=
        "The process holds much memory that is not in use. MEMORY PURGE gives back what it can.\n";
  }
  if (limit != 0 && data > limit / 10 * 9 &&
      call.settings().maxmemory_policy == EvictionPolicy::kNoEviction) {
    text +=
        "The data is close to maxmemory, and the policy is noeviction: writes will be refused.\n";
  }
  call.reply().Verbatim(text);
  return Ok();
}

// MEMORY PURGE
Status MemoryPurge(Call& call) {
  call.work().engine().compactor()->Purge();
  return call.ReplyOk();
}

// MEMORY MALLOC-STATS
Status MallocStats(Call& call) {
  call.reply().Verbatim(AllocatorReport());
  return Ok();
}

constexpr Command kCommands[] = {
    {.name = "memory|usage",
     .run = MemoryUsage,
     .arity = -3,
     .flags = kReadOnly,
     .keys = OneKey(2),
     .first_key = KeyAccess::kNone,
     .syntax = "key [SAMPLES count]",
     .summary = "Gives the bytes that a key takes.",
     .differs = "It counts every element, in constant time."},
    {.name = "memory|stats",
     .run = MemoryStats,
     .arity = 2,
     .summary = "Gives figures on the node's memory."},
    {.name = "memory|doctor",
     .run = MemoryDoctor,
     .arity = 2,
     .summary = "Says in words where the memory is."},
    {.name = "memory|purge",
     .run = MemoryPurge,
     .arity = 2,
     .summary = "Starts to compact memory and give free pages back to the system."},
    {.name = "memory|malloc-stats",
     .run = MallocStats,
     .arity = 2,
     .summary = "Gives the allocator's own report."},
};

}  // namespace

std::span<const Command> MemoryCommands() { return kCommands; }

}  // namespace holdfast
