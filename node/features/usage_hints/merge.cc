#include "node/features/usage_hints/merge.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "node/features/usage_hints/hint_batch.h"
#include "node/features/usage_hints/shard_turns.h"

namespace holdfast {
namespace {

constexpr size_t kHintsPerTurn = 2048;
constexpr size_t kHintsPerPrefetch = 32;
// Older than any policy can tell.
constexpr int64_t kMaxAgeMs = int64_t{1} << 40;

struct Hint {
  uint64_t hash;
  uint32_t name_at;
  uint32_t name_size;
  uint32_t coldness;
  int db;
};

struct SortedBatch {
  std::string names;
  std::vector<std::vector<Hint>> by_shard;
  bool counts = false;
};

// Hashes and slots are worked out here, where that keeps no client waiting.
Result<SortedBatch> SortByShard(const Engine& engine, std::string_view batch) {
  SortedBatch sorted;
  sorted.by_shard.resize(engine.shard_count());
  const auto add = [&](int db, std::string_view name, uint32_t coldness) {
    if (!IsEvictableDb(db)) return;
    const int shard = engine.shard_count() == 1 ? 0 : engine.ShardOfSlot(SlotOf(name));
    sorted.by_shard[shard].push_back({HashBytes(name), static_cast<uint32_t>(sorted.names.size()),
                                      static_cast<uint32_t>(name.size()), coldness, db});
    sorted.names += name;
  };
  TRY(sorted.counts, ReadHints(batch, add));
  return sorted;
}

std::span<const Hint> Part(std::span<const Hint> hints, size_t from, size_t count) {
  from = std::min(from, hints.size());
  return hints.subspan(from, std::min(count, hints.size() - from));
}

void MergeOne(Keyspace& keyspace, Entry& entry, uint32_t hinted, Merge merge) {
  const Usage& usage = keyspace.turn().usage;
  const bool only_warmer = merge == Merge::kRaiseAndReport || entry.unreported();
  if (only_warmer && usage.Coldness(hinted) >= usage.Coldness(entry.usage())) return;
  entry.set_usage(hinted);
  if (merge != Merge::kReplace) keyspace.MarkUnreported(entry);
}

// Goes over them three times, so that their cache misses overlap.
void MergeFew(Keyspace& keyspace, std::span<const Hint> hints, std::string_view names,
              int64_t age_ms, Merge merge) {
  const auto each = [&](const auto& visit) {
    for (const Hint& hint : hints) {
      if (!keyspace.HasDatabase(hint.db)) continue;
      if (const Database* database = keyspace.DatabaseIfAny(hint.db)) visit(database->table, hint);
    }
  };
  each([](const Table& table, const Hint& hint) { Table::PrefetchAt(table.HomeOf(hint.hash)); });
  each([](const Table& table, const Hint& hint) {
    if (const Entry* entry = table.LikelyEntry(hint.hash)) Prefetch(entry);
  });
  each([&](const Table& table, const Hint& hint) {
    if (Entry* entry = table.Find(names.substr(hint.name_at, hint.name_size), hint.hash)) {
      MergeOne(keyspace, *entry, keyspace.turn().usage.WithColdness(hint.coldness, age_ms), merge);
    }
  });
}

}  // namespace

Status MergeHints(Engine& engine, std::string_view batch, int64_t age_ms, Merge merge) {
  TRY(const SortedBatch sorted, SortByShard(engine, batch));
  age_ms = std::clamp<int64_t>(age_ms, 0, kMaxAgeMs);
  size_t most = 0;
  for (const std::vector<Hint>& hints : sorted.by_shard) most = std::max(most, hints.size());
  for (size_t from = 0; from < most; from += kHintsPerTurn) {
    VisitShards(engine, [&](const Work&, Shard& shard) {
      if (shard.keyspace().turn().usage.counts() != sorted.counts) return;
      const auto hints = Part(sorted.by_shard[shard.index()], from, kHintsPerTurn);
      for (size_t at = 0; at < hints.size(); at += kHintsPerPrefetch) {
        MergeFew(shard.keyspace(), Part(hints, at, kHintsPerPrefetch), sorted.names, age_ms, merge);
      }
    });
  }
  return Ok();
}

}  // namespace holdfast
