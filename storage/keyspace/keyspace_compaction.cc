// Keyspace: moving what it holds out of sparse pages.
#include <algorithm>

#include "storage/keyspace/keyspace.h"
#include "storage/page_set.h"

namespace holdfast {
namespace {

size_t KeysPerStep(const Database& database) {
  constexpr size_t kMaxKeys = 128;
  constexpr size_t kBytes = size_t{256} << 10;
  return std::clamp<size_t>(kBytes * database.table.size() / database.MemoryUsage(), 1, kMaxKeys);
}

}  // namespace

size_t Keyspace::StepsToVacate() const {
  size_t steps = 0;
  for (const int db : in_use_) {
    const Database& database = *DatabaseIfAny(db);
    steps += database.table.size() / KeysPerStep(database) + 1;
  }
  return steps;
}

uint64_t Keyspace::Vacate(int db, uint64_t cursor, const PageSet& pages) {
  Database& database = DatabaseFor(db);
  database.table.Vacate(cursor, pages);
  std::vector<Entry*> entries;
  cursor = database.table.Scan(cursor, KeysPerStep(database), entries);
  for (const Entry* entry : entries) Prefetch(entry->object());
  for (Entry* entry : entries) {
    if (entry->object() == nullptr && !pages.Has(entry)) continue;
    const size_t before = entry->MemoryUsage();
    Entry* moved = entry->Vacate(pages);
    // A copy may have less spare room.
    const size_t growth = moved->MemoryUsage() - before;
    if (moved == entry && growth == 0) continue;
    const Key key(db, moved->key());
    database.table.Replace(key.hash, entry, moved);
    database.entry_bytes += growth;
    memory_ += growth;
    if (slot_stride_ != 0) AccountSlot(database, key, {.bytes = growth});
  }
  return cursor;
}

}  // namespace holdfast
