#include "storage/keyspace/slot_counts.h"

namespace holdfast {

void SlotCounts::Prepare(Database& database) const {
  if (enabled()) database.by_slot.resize((kSlotCount - 1) / stride_ + 1);
}

void SlotCounts::Add(Database& database, const Key& key, const SlotCount& growth) const {
  database.by_slot[key.slot() / stride_] += growth;
  if (!IsFrozen(key)) return;
  database.frozen += growth;
  if (hidden_.Has(key.slot())) database.hidden += growth;
}

SlotCount SlotCounts::InSlot(const Database* database, uint16_t slot) const {
  return database == nullptr ? SlotCount() : database->by_slot[slot / stride_];
}

void SlotCounts::Freeze(const SlotSet& frozen, const SlotSet& hidden) {
  frozen_ = frozen;
  hidden_ = hidden;
  any_frozen_ = !frozen.empty();
}

void SlotCounts::Recount(int db, Database& database) const {
  if (db == kSystemDb) return;
  database.frozen = database.hidden = {};
  for (const uint16_t slot : frozen_) {
    const SlotCount count = InSlot(&database, slot);
    database.frozen += count;
    if (hidden_.Has(slot)) database.hidden += count;
  }
}

}  // namespace holdfast
