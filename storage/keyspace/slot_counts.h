#pragma once

#include <cstdint>

#include "storage/effects/key.h"
#include "storage/keyspace/database.h"
#include "storage/keyspace/slot_set.h"

namespace holdfast {

// Which of a keyspace's slots are frozen or hidden, and how its databases count their entries by
// slot. Only a node of a cluster counts. One thread at a time: the one that has the keyspace.
//
// The keys of a frozen slot are neither expired nor evicted, since another group has a copy that
// must stay the same. A hidden slot is frozen too, and is not the group's: clients are not shown
// its keys. The keys of kSystemDb are never frozen or hidden.
class SlotCounts {
 public:
  // Before the first key. The keyspace has one of every `stride` neighbouring slots.
  void Enable(int stride) { stride_ = stride; }
  bool enabled() const { return stride_ != 0; }

  // Makes room for the counts in a new database.
  void Prepare(Database& database) const;
  // Only if enabled(). A decrease is a growth that wraps around.
  void Add(Database& database, const Key& key, const SlotCount& growth) const;
  // `slot` is one of the keyspace's. A null database is an empty one.
  SlotCount InSlot(const Database* database, uint16_t slot) const;

  // Both sets hold only the keyspace's slots. Every database must be recounted afterwards.
  void Freeze(const SlotSet& frozen, const SlotSet& hidden);
  void Recount(int db, Database& database) const;

  bool any_frozen() const { return any_frozen_; }
  bool IsFrozen(const Key& key) const {
    return any_frozen_ && key.db != kSystemDb && frozen_.Has(key.slot());
  }
  bool IsHidden(const Key& key) const { return IsFrozen(key) && hidden_.Has(key.slot()); }

 private:
  int stride_ = 0;
  bool any_frozen_ = false;
  SlotSet frozen_;
  SlotSet hidden_;
};

}  // namespace holdfast
