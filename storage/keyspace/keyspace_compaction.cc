// Keyspace: moving what it holds out of sparse pages.
#include "storage/keyspace/keyspace.h"
#include "storage/page_set.h"

namespace holdfast {

uint64_t Keyspace::Vacate(int db, uint64_t cursor, const PageSet& pages) {
  Database& database = DatabaseFor(db);
  database.table.Vacate(cursor, pages);
  std::vector<Entry*> entries;
  entries.reserve(2 * kVacatedPerStep);
  cursor = database.table.Scan(cursor, kVacatedPerStep, entries);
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
