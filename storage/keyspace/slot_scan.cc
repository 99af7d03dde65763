#include "storage/keyspace/slot_scan.h"

#include <algorithm>
#include <utility>

namespace holdfast {
namespace {

constexpr size_t kEntriesPerStep = 64;

SlotCount CountInDatabase(const Keyspace& keyspace, int db, const SlotSet& slots) {
  SlotCount count;
  if (db == kSystemDb) return count;
  for (const uint16_t slot : slots) count += keyspace.InSlot(db, slot);
  return count;
}

}  // namespace

SlotCount CountIn(const Keyspace& keyspace, const SlotSet& slots) {
  SlotCount count;
  for (const int db : keyspace.databases_in_use()) count += CountInDatabase(keyspace, db, slots);
  return count;
}

void SlotScan::NextDatabase() {
  int next = INT_MAX;
  for (const int db : keyspace_.databases_in_use()) {
    if (db > db_ && db < next && CountInDatabase(keyspace_, db, slots_).keys != 0) next = db;
  }
  db_ = next;
  cursor_ = 0;
}

void SlotScan::Step(const std::function<void(const Key&, Entry&)>& visit) {
  if (db_ == INT_MIN) NextDatabase();
  if (done()) return;
  const Database* database = keyspace_.DatabaseIfAny(db_);
  if (database == nullptr) return NextDatabase();
  scanned_.clear();
  const uint64_t from =
      std::exchange(cursor_, database->table.Scan(cursor_, kEntriesPerStep, scanned_));
  for (Entry* entry : scanned_) {
    const uint16_t slot = SlotOf(entry->key());
    if (!slots_.Has(slot)) continue;
    // After segments have merged, the table gives a few entries from before the cursor again.
    if (const Key key(db_, entry->key(), slot); key.hash >= from) visit(key, *entry);
  }
  if (cursor_ == 0) NextDatabase();
}

}  // namespace holdfast
