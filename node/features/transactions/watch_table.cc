#include "node/features/transactions/watch_table.h"

#include "node/command/transaction.h"
#include "node/engine/shard.h"

namespace holdfast {

void WatchTable::Add(const Key& key, Watch& watch) {
  watches_[OwnedKey(key)].insert(&watch);
  Recount();
}

void WatchTable::Remove(const Key& key, Watch& watch) {
  const auto found = watches_.find(key);
  if (found == watches_.end()) return;
  found->second.erase(&watch);
  if (found->second.empty()) watches_.erase(found);
  Recount();
}

void WatchTable::Changed(Work& /*work*/, const Key& key) {
  const auto found = watches_.find(key);
  if (found == watches_.end()) return;
  for (Watch* watch : found->second) watch->broken = true;
  watches_.erase(found);
  Recount();
}

// A key that is missing before and after has not changed.
void WatchTable::Replacing(Work& /*work*/, int db, std::optional<int> swapped_with) {
  BreakIf([&](Key key) {
    const auto exists_in = [&](int in) {
      key.db = in;
      return shard().keyspace().FindStored(key) != nullptr;
    };
    return key.db == db && (exists_in(db) || (swapped_with && exists_in(*swapped_with)));
  });
}

void WatchTable::ChangedMany(Work& /*work*/, KeysChange change, const KeyChooser& chosen) {
  if (change == KeysChange::kLost) BreakIf(chosen);
}

void WatchTable::BreakIf(const KeyChooser& chosen) {
  for (const auto& [key, watches] : watches_) {
    if (!chosen(key)) continue;
    for (Watch* watch : watches) watch->broken = true;
  }
}

void WatchTable::Recount() {
  if (watches_.empty() != (key_count_ == 0)) HearKeys(!watches_.empty());
  key_count_ = watches_.size();
}

}  // namespace holdfast
