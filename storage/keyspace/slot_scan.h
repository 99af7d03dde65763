#pragma once

#include <climits>
#include <cstdint>
#include <functional>
#include <vector>

#include "storage/keyspace/keyspace.h"
#include "storage/keyspace/slot_set.h"

namespace holdfast {

// The entries of `slots` in every database but kSystemDb. The keyspace counts slots, and `slots`
// holds only its own.
SlotCount CountIn(const Keyspace& keyspace, const SlotSet& slots);

// One pass, in slices, over those same entries while the keyspace goes on changing. It goes by
// database and then by hash, so it can tell of any key whether it has been there. For whoever has
// the keyspace.
class SlotScan {
 public:
  SlotScan(Keyspace& keyspace, const SlotSet& slots) : keyspace_(keyspace), slots_(slots) {}

  bool Covers(int db, uint16_t slot) const { return db != kSystemDb && slots_.Has(slot); }
  bool Passed(const Key& key) const {
    return key.db < db_ || (key.db == db_ && key.hash < cursor_);
  }
  bool done() const { return db_ == INT_MAX; }
  // Some microseconds of work. No key is visited twice. `visit` may delete the entry it is given.
  void Step(const std::function<void(const Key&, Entry&)>& visit);

 private:
  void NextDatabase();

  Keyspace& keyspace_;
  SlotSet slots_;
  int db_ = INT_MIN;
  uint64_t cursor_ = 0;
  std::vector<Entry*> scanned_;
};

}  // namespace holdfast
