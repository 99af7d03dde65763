#include "storage/keyspace/expiry_sweep.h"

#include <vector>

namespace holdfast {

bool ExpirySweep::Step(int64_t now_ms) {
  constexpr int kSegmentsPerStep = 64;
  constexpr size_t kPartsPerStep = 1024;
  if (database_ >= databases_.in_use().size()) {
    database_ = 0;
    return false;
  }
  const int db = databases_.in_use()[database_];
  Table& table = databases_.Open(db).table;
  std::vector<Entry*> due;
  uint64_t next = table.timed() == 0 ? 0 : cursor_;
  for (int i = 0; i < kSegmentsPerStep && due.empty() && table.timed() != 0; ++i) {
    cursor_ = next;
    next = table.ScanDue(next, now_ms, due);
    if (next == 0) break;
  }

  size_t parts_left = kPartsPerStep;
  for (Entry* entry : due) {
    const Key key(db, entry->key());
    if (databases_.slots().IsFrozen(key)) {
      table.Replace(key.hash, entry, entry);
      continue;
    }
    if (entry->expiry() < now_ms) {
      remover_.Expire(key, *entry);
      continue;
    }
    table.Replace(key.hash, entry, entry);
    if (entry->object() != nullptr && parts_left != 0) {
      parts_left -= remover_.ExpireParts(key, *entry, parts_left);
    }
  }
  if (parts_left == 0) return true;  // The same segment again.
  cursor_ = next;
  if (next == 0) ++database_;
  return true;
}

}  // namespace holdfast
