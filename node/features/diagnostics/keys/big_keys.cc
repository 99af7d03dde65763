#include "node/features/diagnostics/keys/big_keys.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/clock.h"
#include "node/config/settings.h"
#include "node/engine/per_shard.h"
#include "node/engine/shard_worker.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {
namespace {

// By its hash, since the name may be cut.
const Entry* EntryOf(Keyspace& keyspace, uint64_t hash, const NamedKey& key) {
  const Database* database = keyspace.Survey(key.db);
  if (database == nullptr) return nullptr;
  std::vector<Entry*> entries;
  database->table.Scan(hash, 1, entries);
  for (const Entry* entry : entries) {
    if (key.Matches(entry->key())) return entry;
  }
  return nullptr;
}

}  // namespace

bool BigKeys::Thresholds::PassedBy(const KeySize& size) const {
  if (size.type == Type::kString) return size.length > string_bytes;
  // No command walks over the items of a Bloom filter.
  return size.memory > collection_bytes || (size.type != Type::kBloom && size.length > elements);
}

void BigKeys::Consider(const Key& key, const KeySize& size) {
  if (key.db < 0 || !thresholds_.PassedBy(size)) return;
  for (auto [at, end] = keys_.equal_range(key.hash); at != end; ++at) {
    if (at->second.key.db != key.db) continue;
    at->second.size = size;
    return;
  }
  if (keys_.size() == kMaxKeys) {
    auto smallest = keys_.end();
    if (size.memory > floor_) {
      smallest = std::ranges::min_element(keys_, {},
                                          [](const auto& pair) { return pair.second.size.memory; });
      floor_ = smallest->second.size.memory;
    }
    left_out_ = std::max(left_out_, std::min(size.memory, floor_));
    if (size.memory <= floor_) return;
    keys_.erase(smallest);
  }
  keys_.emplace(key.hash, BigKey{NamedKey(key), size});
}

void BigKeys::Replacing(Work& /*work*/, int db, std::optional<int> swapped_with) {
  // A swap is told once for each of its databases.
  if (!swapped_with || db >= *swapped_with) return;
  for (auto& [hash, big] : keys_) {
    int& own = big.key.db;
    own = own == db ? *swapped_with : own == *swapped_with ? db : own;
  }
  search_wanted_ = search_wanted_ || !databases_to_search_.empty();
}

bool BigKeys::Recheck(Keyspace& keyspace, uint64_t hash, BigKey& big) const {
  const Entry* entry = EntryOf(keyspace, hash, big.key);
  if (entry == nullptr) return false;
  big.size = KeySize::Of(*entry);
  return entry->expiry() >= keyspace.turn().now_ms && thresholds_.PassedBy(big.size);
}

void BigKeys::Refresh(const Settings& settings) {
  Keyspace& keyspace = shard().keyspace();
  const Thresholds wanted{settings.bigkeys_string_bytes, settings.bigkeys_elements,
                          settings.bigkeys_collection_bytes};
  if (std::exchange(thresholds_, wanted) != wanted) {
    // An element takes at least a byte.
    keyspace.set_large_bytes(
        std::min({wanted.string_bytes, wanted.elements, wanted.collection_bytes}));
    search_wanted_ = search_wanted_ || !keyspace.databases_in_use().empty();
  }

  Report report;
  floor_ = SIZE_MAX;
  for (auto at = keys_.begin(); at != keys_.end();) {
    if (!Recheck(keyspace, at->first, at->second)) {
      at = keys_.erase(at);
      continue;
    }
    floor_ = std::min(floor_, at->second.size.memory);
    // A key that a move is bringing in stays on the list, to be shown once its slot is owned.
    const NamedKey& key = at->second.key;
    const bool hidden = keyspace.any_frozen() &&
                        keyspace.IsHidden(Key(key.db, EntryOf(keyspace, at->first, key)->key()));
    if (!hidden) report.keys.push_back(at->second);
    ++at;
  }
  if (keys_.size() < kMaxKeys) floor_ = 0;

  // Big keys that come and go all the time must not keep a search running.
  constexpr int64_t kRestMsPerMillionKeys = 10'000;
  const int64_t now_ms = MonotonicMs();
  if (left_out_ > floor_ && databases_to_search_.empty() && now_ms >= next_refill_ms_) {
    search_wanted_ = true;
    int64_t keys = 0;
    for (const int db : keyspace.databases_in_use()) {
      keys += static_cast<int64_t>(keyspace.DatabaseIfAny(db)->table.size());
    }
    next_refill_ms_ = now_ms + keys * kRestMsPerMillionKeys / 1'000'000;
  }

  report.complete = left_out_ == 0 && !search_wanted_ && databases_to_search_.empty();
  const std::lock_guard lock(mutex_);
  report_ = std::move(report);
}

bool BigKeys::Step(Work& work) {
  constexpr int64_t kRefreshEveryMs = 500;
  if (const int64_t now_ms = work.worker().coarse_ms(); now_ms >= next_refresh_ms_) {
    next_refresh_ms_ = now_ms + kRefreshEveryMs;
    Refresh(work.settings());
  }
  return StepSearch(shard().keyspace());
}

bool BigKeys::StepSearch(const Keyspace& keyspace) {
  constexpr size_t kKeysPerStep = 256;
  if (std::exchange(search_wanted_, false)) {
    const std::span<const int> in_use = keyspace.databases_in_use();
    databases_to_search_.assign(in_use.begin(), in_use.end());
    cursor_ = 0;
    left_out_ = 0;
  }
  if (databases_to_search_.empty()) return false;
  const int db = databases_to_search_.back();
  const Database* database = keyspace.DatabaseIfAny(db);
  std::vector<Entry*> entries;
  cursor_ = database == nullptr ? 0 : database->table.Scan(cursor_, kKeysPerStep, entries);
  for (const Entry* entry : entries) {
    const KeySize size = KeySize::Of(*entry);
    if (thresholds_.PassedBy(size)) Consider(Key(db, entry->key()), size);
  }
  if (cursor_ == 0) databases_to_search_.pop_back();
  return true;
}

BigKeys::Report BigKeys::report() const {
  const std::lock_guard lock(mutex_);
  return report_;
}

BigKeys::Report BiggestKeys(const PerShard<BigKeys>& shards, const User* viewer) {
  BigKeys::Report all;
  for (const BigKeys& shard : shards) {
    BigKeys::Report report = shard.report();
    std::ranges::move(report.keys, std::back_inserter(all.keys));
    all.complete = all.complete && report.complete;
  }
  HideKeysFrom(viewer, all.keys);
  std::ranges::sort(all.keys, std::greater(), [](const BigKey& big) { return big.size.memory; });
  return all;
}

}  // namespace holdfast
