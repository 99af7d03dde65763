#include "node/admin/vitals.h"

#include <algorithm>

#include "base/clock.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/group_handle.h"

namespace holdfast {

std::string_view WhyNotReady(const Engine& engine, const GroupStatus& group) {
  if (engine.reports_loading()) return "loading";
  if (group.role == Role::kForming) return "forming";
  if (group.role == Role::kPrimary) return {};
  if (!group.link_up) return group.primary ? "catching up" : "no primary";
  // A rollout stops the next member once this one is ready, and the group then needs its vote.
  const bool learner = std::ranges::any_of(group.members, [](const MemberStatus& member) {
    return member.self && !member.voter && !member.read_replica;
  });
  return learner ? "not a voter" : "";
}

uint64_t LagOf(const MemberStatus& member, const GroupStatus& group) {
  return group.commit_index - std::min(member.synced_index, group.commit_index);
}

Vitals::Vitals(const Diagnostics& diagnostics, std::span<const clockid_t> shard_clocks)
    : monotonic_ns(MonotonicNs()),
      group(diagnostics.group()->status()),
      hits(diagnostics.traffic().Total(Counter::kHits)),
      misses(diagnostics.traffic().Total(Counter::kMisses)) {
  Dispatcher& dispatcher = diagnostics.dispatcher();
  const Engine& engine = dispatcher.engine();
  LatencyHistogram all_latencies;
  for (const Command& command : dispatcher.commands().all()) {
    OfCommand total{.name = command.name};
    for (const int index : engine.all_shards()) {
      const CommandStats& stats = dispatcher.of_worker(index).stats.command(command.id);
      total.calls += stats.calls;
      total.errors += stats.failed + stats.rejected;
      if (stats.calls == 0) continue;
      total.ns += stats.ns;
      stats.AddLatenciesTo(all_latencies);
    }
    if (total.calls + total.errors == 0) continue;
    commands.push_back(total);
    all_commands.calls += total.calls;
    all_commands.errors += total.errors;
    all_commands.ns += total.ns;
  }
  latencies = all_latencies.InPowersOfTwo();

  databases.resize(engine.shard(0).figures().databases.size());
  for (const int index : engine.all_shards()) {
    const ShardFigures& figures = engine.shard(index).figures();
    OfShard shard{.memory = figures.memory,
                  .lookups = figures.lookups,
                  .cpu_ns = ReadClockNs(shard_clocks[index])};
    for (size_t db = 0; db < databases.size(); ++db) {
      shard.keys += figures.databases[db].keys;
      databases[db].db = static_cast<int>(db);
      databases[db].keys += figures.databases[db].keys;
      databases[db].expiring += figures.databases[db].expiring;
    }
    shards.push_back(shard);
  }
  std::erase_if(databases, [](const OfDatabase& database) { return database.keys == 0; });
}

}  // namespace holdfast
