// Keyspace: what it knows of each slot.
#include "storage/keyspace/keyspace.h"

namespace holdfast {

void Keyspace::AccountSlot(Database& database, const Key& key, const SlotCount& growth) {
  database.by_slot[key.slot() / slot_stride_] += growth;
  if (!IsStill(key)) return;
  database.still += growth;
  if (hidden_.Has(key.slot())) database.hidden += growth;
}

SlotCount Keyspace::InSlot(int db, uint16_t slot) const {
  const Database* database = DatabaseIfAny(db);
  return database == nullptr ? SlotCount() : database->by_slot[slot / slot_stride_];
}

void Keyspace::SetAside(const SlotSet& still, const SlotSet& hidden) {
  still_ = still;
  hidden_ = hidden;
  any_still_ = !still.empty();
  for (const int db : in_use_) {
    if (db == kSystemDb) continue;
    Database& database = DatabaseFor(db);
    database.still = database.hidden = {};
    for (const uint16_t slot : still) {
      const SlotCount& count = database.by_slot[slot / slot_stride_];
      database.still += count;
      if (hidden.Has(slot)) database.hidden += count;
    }
  }
}

}  // namespace holdfast
