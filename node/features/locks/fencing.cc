// A slot's counter is stored under a hash tag of that slot, and a former holder's receipts under
// the same tag, followed by the lock's name and the owner.
#include "node/features/locks/fencing.h"

#include <algorithm>

#include "base/clock.h"
#include "storage/effects/fencing_counter.h"
#include "storage/effects/wire.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {
namespace {

constexpr int64_t kRememberMs = 60'000;

std::string ReceiptsName(const Key& lock, std::string_view owner) {
  std::string name(FencingCounterKey(lock.slot()).name);
  PutField(name, lock.name);
  return name.append(owner);
}

}  // namespace

int64_t TakeFencingToken(Keyspace& keyspace, uint16_t slot) {
  const Key key = FencingCounterKey(slot);
  Entry* entry = keyspace.FindStored(key);
  const int64_t last = entry == nullptr ? 0 : FieldReader(entry->string()).Signed();
  const int64_t token = std::max(last + 1, UnixUs());
  std::string value;
  PutField(value, token);
  keyspace.SetString(key, entry, value, kNever);
  return token;
}

LockReceipts FormerHolders::Find(const Key& lock, std::string_view owner) const {
  if (stored_ns_.empty()) return {};
  const Entry* entry = keyspace_.FindStored(Key(kFencingDb, ReceiptsName(lock, owner)));
  return entry == nullptr ? LockReceipts() : LockReceipts::Decode(entry->string());
}

void FormerHolders::Store(const Key& lock, std::string_view owner, const LockReceipts& receipts) {
  if (receipts.empty() && stored_ns_.empty()) return;
  const std::string name = ReceiptsName(lock, owner);
  const Key key(kFencingDb, name, lock.slot());
  Entry* entry = keyspace_.FindStored(key);
  if (!receipts.empty()) {
    keyspace_.SetString(key, entry, receipts.Encode(), kNever);
  } else if (entry != nullptr) {
    keyspace_.Delete(key, *entry);
  }
  Reread(name);
}

bool FormerHolders::ForgetOne(int64_t now_ms, size_t limit) {
  if (by_age_.empty()) return false;
  const auto& [stored_ns, oldest] = *by_age_.begin();
  if (by_age_.size() <= limit &&
      now_ms < std::max(stored_ns / 1'000'000, restarted_ms_) + kRememberMs) {
    return false;
  }
  const std::string name(oldest);
  const Key key(kFencingDb, name);
  const bool still = keyspace_.IsFrozen(key);
  if (Entry* entry = keyspace_.FindStored(key); entry != nullptr && !still) {
    keyspace_.Delete(key, *entry);
  }
  // One whose slot is on the move goes to the back.
  Reread(name);
  return !still;
}

void FormerHolders::Reread(const std::string& name) {
  if (name.size() == kFencingTagBytes) return;
  if (const auto known = stored_ns_.find(name); known != stored_ns_.end()) {
    by_age_.erase({known->second, name});
    stored_ns_.erase(known);
  }
  if (keyspace_.FindStored(Key(kFencingDb, name)) == nullptr) return;
  const auto added = stored_ns_.emplace(name, MonotonicNs()).first;
  by_age_.emplace(added->second, added->first);
}

void FormerHolders::Clear() {
  by_age_.clear();
  stored_ns_.clear();
}

}  // namespace holdfast
