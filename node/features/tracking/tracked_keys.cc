#include "node/features/tracking/tracked_keys.h"

#include "node/engine/engine.h"
#include "node/engine/work.h"

namespace holdfast {

void TrackedKeys::Add(const Work& work, std::string_view key,
                      const std::shared_ptr<Tracker>& tracker) {
  auto found = readers_.find(key);
  if (found == readers_.end()) {
    MakeRoom(work, 1);
    if (readers_.empty()) HearKeys(true);
    found = readers_.emplace(key, Readers()).first;
    ++node_keys_;
  }
  Readers& readers = found->second;
  const size_t other_items = item_count_ - readers.trackers.size();
  readers.trackers.insert(tracker);
  if (readers.trackers.size() >= readers.sweep_at) {
    std::erase_if(readers.trackers, [](const auto& reader) { return reader.expired(); });
    readers.sweep_at = 2 * readers.trackers.size() + 2;
  }
  item_count_ = other_items + readers.trackers.size();
}

bool TrackedKeys::Step(Work& work) {
  constexpr int kKeysPerStep = 32;
  int evicted = 0;
  while (evicted < kKeysPerStep && MakeRoom(work, 0)) ++evicted;
  return evicted == kKeysPerStep;
}

// Invalidates one key, if that is needed and this shard's to do.
bool TrackedKeys::MakeRoom(const Work& work, size_t for_keys) {
  constexpr size_t kMaxBucketsPerKey = 64;
  const auto limit = static_cast<size_t>(work.settings().tracking_table_max_keys);
  const size_t share = limit / work.engine().shard_count();
  if (limit == 0 || readers_.empty() || readers_.size() + for_keys <= share) return false;
  size_t count = node_keys_;
  do {
    if (count + for_keys <= limit) return false;
  } while (!node_keys_.compare_exchange_weak(count, count - 1));

  // Bucket by bucket, because the table's first key is as a rule its newest, and keys that nobody
  // reads any more would stay for ever.
  if (readers_.bucket_count() > kMaxBucketsPerKey * readers_.size()) readers_.rehash(0);
  do {
    next_bucket_ = (next_bucket_ + 1) % readers_.bucket_count();
  } while (readers_.bucket_size(next_bucket_) == 0);
  Invalidate(readers_.find(readers_.begin(next_bucket_)->first), kNoWriter);
  return true;
}

void TrackedKeys::Drop(const Key& key, uint64_t writer_id) {
  if (readers_.empty() || !MayBeCached(key)) return;
  const auto found = readers_.find(key.name);
  if (found == readers_.end()) return;
  --node_keys_;
  Invalidate(found, writer_id);
}

void TrackedKeys::Invalidate(Table::iterator key, uint64_t writer_id) {
  for (const std::weak_ptr<Tracker>& reader : key->second.trackers) {
    std::shared_ptr<Tracker> tracker = reader.lock();
    if (tracker == nullptr) continue;
    if (writer_id != tracker->owner_id) {
      tracker->Invalidate({key->first});
    } else if (!tracker->skips_own_writes) {
      if (own_writes_.empty()) HearTurnEnds(true);
      own_writes_.emplace_back(std::move(tracker), key->first);
    }
  }
  item_count_ = item_count_ - key->second.trackers.size();
  readers_.erase(key);
  if (readers_.empty()) HearKeys(false);
}

void TrackedKeys::Clear() {
  node_keys_ -= readers_.size();
  item_count_ = 0;
  readers_.clear();
  HearKeys(false);
}

void TrackedKeys::TurnEnds(Work& /*work*/, std::string_view /*effects*/) {
  HearTurnEnds(false);
  for (auto& [tracker, key] : std::exchange(own_writes_, {})) tracker->Invalidate({std::move(key)});
}

void TrackedKeys::ChangedMany(Work& work, KeysChange change, const KeyChooser& /*chosen*/) {
  // Trackers drop all that they have cached: picking out the slots' keys would stall the shards.
  if (change == KeysChange::kLost) work.NoteFlush();
}

}  // namespace holdfast
