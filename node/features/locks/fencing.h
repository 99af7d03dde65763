// What a slot keeps in kFencingDb, beyond the life of any lock. For whoever has the slot's shard.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "node/features/locks/holder.h"
#include "storage/effects/key.h"

namespace holdfast {

class Keyspace;

// Above every token that the slot has had, and at least the wall clock in microseconds. The clock
// is what keeps tokens growing after the counter is lost with all the data.
int64_t TakeFencingToken(Keyspace& keyspace, uint16_t slot);

// The receipts of owners that no longer hold their lock, which a late retry may still ask for.
class FormerHolders {
 public:
  explicit FormerHolders(Keyspace& keyspace) : keyspace_(keyspace) {}

  LockReceipts Find(const Key& lock, std::string_view owner) const;
  // Empty receipts remove what is stored.
  void Store(const Key& lock, std::string_view owner, const LockReceipts& receipts);
  // Forgets one that is due, or the oldest if there are more than `limit`. Returns whether it did.
  bool ForgetOne(int64_t now_ms, size_t limit);

  // Catches up with a key of kFencingDb that somebody else has written or deleted.
  void Reread(const std::string& name);
  // Gives all of them their full time again.
  void Restart(int64_t now_ms) { restarted_ms_ = now_ms; }
  void Clear();

 private:
  Keyspace& keyspace_;
  std::map<std::string, int64_t, std::less<>> stored_ns_;  // By the name of the entry.
  std::set<std::pair<int64_t, std::string_view>> by_age_;
  int64_t restarted_ms_ = 0;
};

}  // namespace holdfast
