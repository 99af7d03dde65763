// What is in a slot.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include <memory>
#include <optional>
#include <set>

#include "base/clock.h"
#include "node/command/client.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "node/features/cluster/in_cluster.h"
#include "node/features/cluster/redirects/slot_load.h"

namespace holdfast {
namespace {

constexpr int64_t kLastSlot = kSlotCount - 1;

// CLUSTER KEYSLOT key
Status KeySlot(Call& call, Cluster& /*cluster*/) { return call.ReplyInteger(SlotOf(call.Arg(2))); }

Keyspace& KeyspaceOfSlot(Work& work, uint16_t slot) { return work.KeyspaceOf(Key(0, {}, slot)); }

// A slot that is still on its way in or out counts as empty.
SlotCount CountOf(Work& work, const ClusterState& cluster, uint16_t slot) {
  Keyspace& keyspace = KeyspaceOfSlot(work, slot);
  keyspace.Survey(0);
  return cluster.Owns(slot) ? keyspace.InSlot(0, slot) : SlotCount();
}

// CLUSTER COUNTKEYSINSLOT slot
Status CountKeysInSlot(Call& call, Cluster& cluster) {
  TRY(const int64_t slot, call.Integer(2));
  if (slot < 0 || slot > kLastSlot) return Error("ERR Invalid slot");
  return call.ReplyInteger(CountOf(call.work(), cluster.state(), slot).keys);
}

// Keys lie in the order of their hashes, so a slot's are found by passing over its shard. That is
// done in short turns, between which the shard serves others.
class SlotKeySearch : public std::enable_shared_from_this<SlotKeySearch> {
 public:
  SlotKeySearch(Call& call, const ClusterState& cluster, uint16_t slot, size_t wanted)
      : worker_(call.work().worker()),
        cluster_(cluster),
        client_(call.client().shared_from_this()),
        slot_(slot),
        wanted_(wanted) {
    client_->BeginWait(nullptr);
  }

  void Continue() {
    Engine& engine = worker_.engine();
    engine.scheduler().Submit(
        nullptr, Job::Kind::kScatter, ShardSet(engine.ShardOfSlot(slot_)),
        [self = shared_from_this()](Work& work) { self->TakeTurn(work); },
        [self = shared_from_this()] {
          if (self->done_) return self->Answer();
          self->worker_.loop().Post([self] { self->Continue(); });
        });
  }

 private:
  static constexpr int64_t kTurnNs = 250'000;
  static constexpr size_t kEntriesAtOnce = 128;

  void TakeTurn(Work& work) {
    if (work.ticket().loading) {
      done_ = met_loading_ = true;
      return;
    }
    const auto wanted = std::min<size_t>(wanted_, CountOf(work, cluster_, slot_).keys);
    const Database* database = KeyspaceOfSlot(work, slot_).Survey(0);
    std::vector<Entry*> entries;
    for (const int64_t end = MonotonicNs() + kTurnNs; !done_ && MonotonicNs() < end;) {
      entries.clear();
      if (names_.size() < wanted) cursor_ = database->table.Scan(cursor_, kEntriesAtOnce, entries);
      for (const Entry* entry : entries) {
        if (names_.size() < wanted && SlotOf(entry->key()) == slot_) names_.emplace(entry->key());
      }
      done_ = cursor_ == 0 || names_.size() >= wanted;
    }
    hold_.Add(work.HoldSoFar());
  }

  void Answer() {
    const auto write = [self = shared_from_this()](Client&, Reply& reply) {
      if (self->met_loading_) return reply.Error(LoadingError().message());
      reply.Array(self->names_.size());
      for (const std::string& name : self->names_) reply.Bulk(name);
    };
    client_->Send({.write = write, .hold = hold_, .answers = true});
  }

  ShardWorker& worker_;
  const ClusterState& cluster_;
  const std::shared_ptr<Client> client_;
  const uint16_t slot_;
  const size_t wanted_;
  std::set<std::string> names_;
  uint64_t cursor_ = 0;
  bool done_ = false;
  bool met_loading_ = false;
  Hold hold_;
};

// CLUSTER GETKEYSINSLOT slot count
Status GetKeysInSlot(Call& call, Cluster& cluster) {
  TRY(call.CheckLoginIsCurrent());
  TRY(const int64_t slot, call.Integer(2));
  TRY(const int64_t count, call.Integer(3));
  if (slot < 0 || slot > kLastSlot || count < 0) return Error("ERR Invalid slot or number of keys");
  std::make_shared<SlotKeySearch>(call, cluster.state(), slot, count)->Continue();
  return Ok();
}

constexpr auto kMetrics = std::to_array<std::string_view>(
    {"key-count", "memory-bytes", "cpu-usec", "network-bytes-in", "network-bytes-out"});

struct SlotStats {
  uint16_t slot;
  std::array<uint64_t, kMetrics.size()> values;
};

struct StatsQuery {
  SlotRange range = {0, kLastSlot};
  std::optional<size_t> order_by = {};
  size_t limit = kSlotCount;
  bool ascending = false;
};

Result<StatsQuery> ParseRange(const Call& call) {
  constexpr std::string_view kBadSlot = "ERR Invalid or out of range slot";
  TRY(const int64_t first, call.IntegerIn(3, 0, kLastSlot, kBadSlot));
  TRY(const int64_t last, call.IntegerIn(4, 0, kLastSlot, kBadSlot));
  if (first > last) {
    return Error(
        fmt::format("ERR Start slot number {} is greater than end slot number {}", first, last));
  }
  return StatsQuery{.range = {static_cast<uint16_t>(first), static_cast<uint16_t>(last)}};
}

Result<StatsQuery> ParseOrder(const Call& call) {
  StatsQuery query;
  for (size_t metric = 0; metric < kMetrics.size(); ++metric) {
    if (call.ArgIs(3, kMetrics[metric])) query.order_by = metric;
  }
  if (!query.order_by) return Error("ERR Unrecognized sort metric for ORDERBY.");
  int limits = 0;
  int directions = 0;
  for (size_t at = 4; at < call.ArgCount(); ++at) {
    if (call.ArgIs(at, "limit") && at + 1 < call.ArgCount()) {
      TRY(query.limit,
          call.IntegerIn(++at, 1, kSlotCount,
                         "ERR Limit has to lie in between 1 and 16384 (maximum number of slots)."));
      ++limits;
    } else if (call.ArgIs(at, "asc") || call.ArgIs(at, "desc")) {
      query.ascending = call.ArgIs(at, "asc");
      ++directions;
    } else {
      return SyntaxError();
    }
    if (limits > 1 || directions > 1) {
      return Error("ERR Multiple filters of the same type are disallowed.");
    }
  }
  return query;
}

Result<StatsQuery> ParseStatsQuery(const Call& call) {
  if (call.ArgIs(2, "slotsrange") && call.ArgCount() == 5) return ParseRange(call);
  if (call.ArgIs(2, "orderby")) return ParseOrder(call);
  return SubcommandSyntaxError(call.command().name, call.Arg(1));
}

// CLUSTER SLOT-STATS SLOTSRANGE first last | ORDERBY metric [LIMIT count] [ASC | DESC]
Status ReportSlotStats(Call& call, Cluster& cluster) {
  TRY(const StatsQuery query, ParseStatsQuery(call));
  std::vector<SlotStats> rows;
  for (const uint16_t slot : SlotSet(query.range) & cluster.state().record(call.work()).owned) {
    const SlotCount count = CountOf(call.work(), cluster.state(), slot);
    const SlotLoad::Totals& load = cluster.load().Of(slot);
    rows.push_back({slot,
                    {static_cast<uint64_t>(count.keys), static_cast<uint64_t>(count.bytes),
                     load.cpu_ns / 1000, load.bytes_in, load.bytes_out}});
  }
  if (const std::optional<size_t> by = query.order_by) {
    std::ranges::stable_sort(rows, [&](const SlotStats& a, const SlotStats& b) {
      return query.ascending ? a.values[*by] < b.values[*by] : a.values[*by] > b.values[*by];
    });
  }
  rows.resize(std::min(rows.size(), query.limit));
  Reply& reply = call.reply();
  reply.Array(rows.size());
  for (const SlotStats& row : rows) {
    reply.Array(2);
    reply.Integer(row.slot);
    reply.Map(kMetrics.size());
    for (size_t i = 0; i < kMetrics.size(); ++i) AddField(reply, kMetrics[i], row.values[i]);
  }
  return Ok();
}

constexpr Family kFamily = Family::kCluster;

constexpr Command kCommands[] = {
    {.name = "cluster|keyslot",
     .run = InCluster<KeySlot>,
     .arity = 3,
     .flags = kWhileLoading | kWhileStale,
     .family = kFamily,
     .syntax = "key",
     .summary = "Returns a key's slot."},
    {.name = "cluster|countkeysinslot",
     .run = InCluster<CountKeysInSlot>,
     .arity = 3,
     .flags = kAllShards | kWhileStale,
     .family = kFamily,
     .syntax = "slot",
     .summary = "Counts this node's keys in a slot."},
    {.name = "cluster|getkeysinslot",
     .run = InCluster<GetKeysInSlot>,
     .arity = 4,
     .flags = kNoMulti | kNoScript | kWhileStale,
     .family = kFamily,
     .syntax = "slot count",
     .summary = "Lists some of this node's keys in a slot.",
     .differs = "It searches the slot's shard in the background, so not inside MULTI or a script."},
    {.name = "cluster|slot-stats",
     .run = InCluster<ReportSlotStats>,
     .arity = -4,
     .flags = kAllShards | kWhileStale,
     .family = kFamily,
     .syntax = "SLOTSRANGE first last | ORDERBY metric [LIMIT count] [ASC | DESC]",
     .summary = "Reports the keys, memory and load of this group's slots.",
     .differs = "Every metric is always on. `cpu-usec` is estimated from samples, and "
                "`network-bytes-out` leaves out replication."},
};

}  // namespace

std::span<const Command> SlotCommands() { return kCommands; }

}  // namespace holdfast
