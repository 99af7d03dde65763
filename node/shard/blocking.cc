#include "node/shard/blocking.h"

#include "node/client/client.h"
#include "node/client/client_registry.h"
#include "node/cluster/cluster.h"
#include "node/locks/lock_table.h"
#include "node/node.h"
#include "node/shard/shard.h"
#include "node/shard/shard_worker.h"
#include "node/shard/work.h"
#include "storage/types/stream/stream.h"

namespace holdfast {
namespace {

// CACHE.GET waits for a key that is missing, and has to learn that its lease is free.
bool AwaitsFill(const Waiter& waiter) { return waiter.request.command().family == Family::kCache; }

bool RunsWithoutKey(const Waiter& waiter) { return ReadsGroup(waiter) || AwaitsFill(waiter); }

// The key's waiters are then told where it is.
bool HasMoved(Work& work, const Key& key) {
  const Cluster* cluster = work.node().cluster();
  return cluster != nullptr && !cluster->Owns(key.slot());
}

uint32_t BitOf(Type type) { return 1U << static_cast<int>(type); }

uint64_t EntriesAdded(const Entry* entry) {
  if (entry == nullptr || entry->type() != Type::kStream) return 0;
  return static_cast<const Stream*>(entry->object())->history().entries_added;
}

enum class Attempt : uint8_t { kLeftLine, kNotItsType, kBlockedAgain, kNeedsMoreShards, kPaused };

Attempt TryToServe(Work& work, Waiter& waiter, const Key& key, const Entry* entry) {
  const std::lock_guard lock(waiter.mutex);
  if (waiter.ended) return Attempt::kLeftLine;
  if ((entry == nullptr || entry->type() != waiter.type) && !RunsWithoutKey(waiter) &&
      !HasMoved(work, key)) {
    return Attempt::kNotItsType;
  }
  if (work.ticket().writes_paused && waiter.request.command().Has(kWrite)) return Attempt::kPaused;
  if (!work.held().HasAll(waiter.shards)) return Attempt::kNeedsMoreShards;
  return ServeWaiter(work, waiter) ? Attempt::kLeftLine : Attempt::kBlockedAgain;
}

}  // namespace

bool ServeWaiter(Work& work, Waiter& waiter) {
  auto reply = std::make_shared<Reply>();
  if (!work.RunAgain(waiter, *reply)) return false;
  waiter.ended = true;
  waiter.client->Send({.write = [reply](Client&, Reply& out) { out.Append(*reply); },
                       .hold = work.HoldSoFar(),
                       .answers = true});
  return true;
}

bool ReadsGroup(const Waiter& waiter) {
  return waiter.type == Type::kStream && waiter.request.command().Has(kWrite);
}

bool Waiter::Cancel() {
  const std::lock_guard lock(mutex);
  return !std::exchange(ended, true);
}

void EnqueueWaiter(Work& work, const std::shared_ptr<Waiter>& waiter) {
  for (Waiter::Place& place : waiter->places) {
    Shard& shard = work.ShardOf(place.key);
    shard.blocked().Add(waiter, place, shard.keyspace().FindStored(place.key));
  }
  work.node().clients().linked_keys().Add(work.node(), *waiter);
}

void SetAlarm(const std::shared_ptr<Waiter>& waiter, int64_t ms) {
  if (waiter == nullptr) return;
  ShardWorker& worker = waiter->client->worker;
  const auto wake_keys = [waiter](Work& work) {
    for (const Waiter::Place& place : waiter->places) {
      if (work.ShardOf(place.key).blocked().Changed(place.key)) work.NoteReady();
    }
    if (!work.ticket().paused) work.ServeBlocked();
  };
  worker.loop().Post([&worker, waiter, ms, wake_keys] {
    if (waiter->client->waiter() != waiter) return;
    waiter->alarm = worker.loop().After(ms, [&worker, shards = waiter->shards, wake_keys] {
      worker.node().scheduler().Submit(&worker, Job::Kind::kBorrow, shards, wake_keys);
    });
  });
}

void ForgetWaiter(ShardWorker& worker, std::shared_ptr<Waiter> waiter) {
  waiter->alarm = nullptr;
  worker.node().clients().linked_keys().Remove(worker.node(), *waiter);
  const ShardSet shards = waiter->shards;
  worker.node().scheduler().Submit(&worker, Job::Kind::kBorrow, shards,
                                   [waiter = std::move(waiter)](Work& work) {
                                     for (Waiter::Place& place : waiter->places) {
                                       Shard& shard = work.ShardOf(place.key);
                                       shard.blocked().Remove(place);
                                       if (place.key.db == kLockDb)
                                         shard.locks().Leave(work, place.key, *waiter);
                                     }
                                   });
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
  line.runs_without_key = line.runs_without_key || RunsWithoutKey(*waiter);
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

bool BlockedTable::ChangedIf(const std::function<bool(const Key&)>& changed) {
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
    if (work.node().shard(shard).blocked().RetryPutOff()) work.NoteReady();
  }
  work.ServeBlocked();
}

void BlockedTable::Serve(Work& work) {
  while (true) {
    BlockedTable* first = nullptr;
    for (const int shard : work.held()) {
      BlockedTable& table = work.node().shard(shard).blocked();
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
  const bool moved = HasMoved(work, key);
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
    const Attempt attempt = TryToServe(work, *next->first, key, entry);
    if (attempt == Attempt::kNeedsMoreShards || attempt == Attempt::kPaused) {
      if (!std::exchange(line.put_off, true)) put_off_.push_back(key);
      if (attempt == Attempt::kNeedsMoreShards) break;
    }
    // The lease is taken, so those behind would go on waiting too.
    if (attempt == Attempt::kBlockedAgain && AwaitsFill(*next->first)) break;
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
