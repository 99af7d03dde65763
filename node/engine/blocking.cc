#include "node/engine/blocking.h"

#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "storage/types/stream/stream.h"

namespace holdfast {
namespace {

uint32_t BitOf(Type type) { return 1U << static_cast<int>(type); }

uint64_t EntriesAdded(const Entry* entry) {
  if (entry == nullptr || entry->type() != Type::kStream) return 0;
  return static_cast<const Stream*>(entry->object())->history().entries_added;
}

enum class Attempt : uint8_t { kLeftLine, kNotItsType, kBlockedAgain, kNeedsMoreShards, kPaused };

// The waiters for a key that has `moved` to another group run again to be told so.
Attempt TryToServe(Work& work, Waiter& waiter, const Entry* entry, bool moved) {
  if (waiter.ended()) return Attempt::kLeftLine;
  if ((entry == nullptr || entry->type() != waiter.type) && !waiter.runs_without_key && !moved) {
    return Attempt::kNotItsType;
  }
  if (work.ticket().writes_paused && waiter.writes) return Attempt::kPaused;
  if (!work.held().HasAll(waiter.shards)) return Attempt::kNeedsMoreShards;
  return waiter.Serve(work) ? Attempt::kLeftLine : Attempt::kBlockedAgain;
}

}  // namespace

void EnqueueWaiter(Work& work, const std::shared_ptr<Waiter>& waiter) {
  for (Waiter::Place& place : waiter->places) {
    Shard& shard = work.ShardOf(place.key);
    shard.blocked().Add(waiter, place, shard.keyspace().FindStored(place.key));
  }
  work.engine().linked_keys().Add(*waiter);
}

void ForgetWaiter(ShardWorker& worker, std::shared_ptr<Waiter> waiter) {
  worker.engine().linked_keys().Remove(*waiter);
  const ShardSet shards = waiter->shards;
  const auto leave = [waiter = std::move(waiter)](Work& work) {
    for (Waiter::Place& place : waiter->places) work.ShardOf(place.key).blocked().Remove(place);
    if (waiter->on_leave) waiter->on_leave(work);
  };
  worker.engine().scheduler().Submit(&worker, Job::Kind::kBorrow, shards, leave);
}

void BlockedTable::Add(const std::shared_ptr<Waiter>& waiter, Waiter::Place& place,
                       const Entry* entry) {
  Line& line = lines_[place.key];
  if (line.waiters.empty()) line.entries_added = EntriesAdded(entry);
  // A key that is named twice is waited for once.
  if (!line.waiters.empty() && line.waiters.back().first == waiter) return;
  place.in_line = line.waiters.emplace(line.waiters.end(), waiter, &place);
  place.queued = true;
  line.types |= BitOf(waiter->type);
  line.runs_without_key = line.runs_without_key || waiter->runs_without_key;
}

void BlockedTable::Remove(Waiter::Place& place) {
  if (!std::exchange(place.queued, false)) return;
  const auto found = lines_.find(place.key);
  found->second.waiters.erase(place.in_line);
  if (found->second.waiters.empty()) lines_.erase(found);
}

void BlockedTable::MakeReady(Lines::iterator line, uint64_t order) {
  if (!std::exchange(line->second.ready, true)) ready_.push_back({line->first, order});
}

bool BlockedTable::Written(const Keyspace& keyspace, const Key& key, uint64_t order) {
  const auto found = lines_.find(key);
  if (found == lines_.end()) return false;
  const Line& line = found->second;
  const Entry* entry = keyspace.FindStored(key);
  if (!line.runs_without_key && (entry == nullptr || (line.types & BitOf(entry->type())) == 0)) {
    return false;
  }
  MakeReady(found, order);
  return true;
}

bool BlockedTable::Changed(const Key& key) {
  const auto found = lines_.find(key);
  if (found == lines_.end()) return false;
  MakeReady(found, 0);
  return true;
}

bool BlockedTable::DatabaseChanged(int db) {
  return ChangedIf([db](const Key& key) { return key.db == db; });
}

bool BlockedTable::ChangedIf(const KeyChooser& changed) {
  for (const auto& [key, line] : lines_) {
    if (changed(key)) Changed(key);
  }
  return !ready_.empty();
}

bool BlockedTable::RetryPutOff() {
  for (const OwnedKey& key : std::exchange(put_off_, {})) {
    if (const auto found = lines_.find(key); found != lines_.end()) found->second.put_off = false;
    Changed(key);
  }
  return !ready_.empty();
}

void BlockedTable::ServePutOff(Work& work) {
  for (const int shard : work.held()) {
    if (work.engine().shard(shard).blocked().RetryPutOff()) work.NoteReady();
  }
  work.ServeBlocked();
}

void BlockedTable::Serve(Work& work) {
  while (true) {
    BlockedTable* first = nullptr;
    for (const int shard : work.held()) {
      BlockedTable& table = work.engine().shard(shard).blocked();
      if (table.ready_.empty()) continue;
      if (first == nullptr || table.ready_.front().order < first->ready_.front().order) {
        first = &table;
      }
    }
    if (first == nullptr) return;
    const OwnedKey key = std::move(first->ready_.front().key);
    first->ready_.pop_front();
    first->ServeKey(work, key);
  }
}

// As in Redis, a reader that a new entry woke in vain queues anew for its other streams.
void BlockedTable::SendToBack(Work& work, Waiter& waiter, const Waiter::Place& except) {
  for (const Waiter::Place& place : waiter.places) {
    if (!place.queued || &place == &except) continue;
    auto& waiters = work.ShardOf(place.key).blocked().lines_.at(place.key).waiters;
    waiters.splice(waiters.end(), waiters, place.in_line);
  }
}

void BlockedTable::ServeKey(Work& work, const OwnedKey& key) {
  const auto found = lines_.find(key);
  if (found == lines_.end()) return;
  Line& line = found->second;
  const bool moved = !work.engine().Owns(key);
  if (!moved && work.KeyspaceOf(key).IsFrozen(key)) {
    // Its slot is frozen. The thaw makes it ready again.
    line.ready = false;
    return;
  }
  const uint64_t added = EntriesAdded(work.KeyspaceOf(key).FindStored(key));
  const bool grown = std::exchange(line.entries_added, added) < added;
  // It stays marked as ready meanwhile: what serving one waiter changes, the next one sees anyway.
  for (auto next = line.waiters.begin(); next != line.waiters.end();) {
    const Entry* entry = work.KeyspaceOf(key).Find(key);
    if (entry == nullptr && !line.runs_without_key && !moved) break;
    const Attempt attempt = TryToServe(work, *next->first, entry, moved);
    if (attempt == Attempt::kNeedsMoreShards || attempt == Attempt::kPaused) {
      if (!std::exchange(line.put_off, true)) put_off_.push_back(key);
      if (attempt == Attempt::kNeedsMoreShards) break;
    }
    if (attempt == Attempt::kBlockedAgain && next->first->blocks_line) break;
    if (attempt == Attempt::kBlockedAgain && grown) SendToBack(work, *next->first, *next->second);
    if (attempt == Attempt::kLeftLine) {
      next->second->queued = false;
      next = line.waiters.erase(next);
    } else {
      ++next;
    }
  }
  line.ready = false;
  if (line.waiters.empty()) lines_.erase(found);
}

}  // namespace holdfast
