#include "node/features/usage_hints/key_pass.h"

#include <algorithm>

#include "node/features/usage_hints/hint_batch.h"

namespace holdfast {
namespace {

// Few enough that their cache misses overlap, and that the first is still cached at the end.
constexpr size_t kEntriesPerScan = 64;
constexpr size_t kEntriesPerTurn = 2048;
constexpr int kTurnsPerBatch = 16;

int NextDatabase(const Keyspace& keyspace, int after) {
  int next = INT_MAX;
  for (const int db : keyspace.databases_in_use()) {
    if (db > after && db < next && IsEvictableDb(db)) next = db;
  }
  return next;
}

}  // namespace

bool KeyPass::done() const {
  return std::ranges::all_of(places_, [](const Place& place) { return place.db == INT_MAX; });
}

size_t KeyPass::StepShard(const Work& work, Shard& shard, Place& place, const Visitor& visit) {
  const Keyspace& keyspace = shard.keyspace();
  std::vector<Entry*> entries;
  size_t seen = 0;
  for (bool more = true; more && seen < kEntriesPerTurn && place.db != INT_MAX;) {
    const bool known = keyspace.HasDatabase(place.db) && IsEvictableDb(place.db);
    const Database* database = known ? keyspace.DatabaseIfAny(place.db) : nullptr;
    if (database != nullptr) {
      entries.clear();
      place.cursor = database->table.Scan(place.cursor, kEntriesPerScan, entries);
      seen += entries.size();
      more = visit(work, shard, place.db, entries);
    }
    if (database == nullptr || place.cursor == 0) place = {.db = NextDatabase(keyspace, place.db)};
  }
  return seen;
}

size_t KeyPass::Step(const Visitor& visit) {
  std::vector<size_t> seen(places_.size());
  VisitShards(engine_, [&](const Work& work, Shard& shard) {
    seen[shard.index()] = StepShard(work, shard, places_[shard.index()], visit);
  });
  return std::ranges::max(seen);
}

KeyPass::Collected KeyPass::Collect(Choice choice) {
  struct alignas(64) PaddedWriter {
    HintWriter writer;
  };
  std::vector<PaddedWriter> parts(places_.size());
  const Visitor add = [&](const Work& work, Shard& shard, int db, std::span<Entry* const> entries) {
    HintWriter& writer = parts[shard.index()].writer;
    for (Entry* entry : entries) {
      if (choice == Choice::kUnreported) {
        if (!entry->unreported()) continue;
        entry->set_unreported(false);
      }
      writer.Add(work.settings().maxmemory_policy, shard.keyspace().turn().usage, db, *entry);
    }
    return !writer.full();
  };
  const auto is_full = [](const PaddedWriter& part) { return part.writer.full(); };

  Collected collected;
  for (int turn = 0; turn < kTurnsPerBatch && !done() && std::ranges::none_of(parts, is_full);
       ++turn) {
    collected.entries += Step(add);
  }
  for (PaddedWriter& part : parts) {
    if (part.writer.empty()) continue;
    collected.bytes += collected.batches.emplace_back(part.writer.Take()).size();
  }
  return collected;
}

void KeyPass::Encode(std::string& out) const {
  for (const Place& place : places_) {
    PutField(out, int64_t{place.db});
    PutField(out, place.cursor);
  }
}

void KeyPass::Decode(FieldReader& in) {
  for (Place& place : places_) place = {static_cast<int>(in.Signed()), in.Unsigned()};
}

}  // namespace holdfast
