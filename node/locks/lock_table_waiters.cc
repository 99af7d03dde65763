// LockTable: waiters. Only the first in line can get a lock, so no reader overtakes a writer.
#include <mutex>

#include "node/client/client.h"
#include "node/locks/lock_table.h"
#include "node/node.h"
#include "node/shard/blocking.h"
#include "node/shard/work.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {

void LockTable::Enqueue(const Key& key, std::shared_ptr<Waiter> waiter) {
  FindOrAdd(key.name).line.Add(std::move(waiter));
  waiters_ += 1;
}

bool LockTable::Dequeue(Lock& lock, const Waiter& waiter) {
  if (!lock.line.Remove(waiter)) return false;
  waiters_ = waiters_ - 1;
  return true;
}

void LockTable::Leave(Work& work, const Key& key, const Waiter& waiter) {
  const auto found = locks_.find(key.name);
  if (found == locks_.end() || !Dequeue(found->second, waiter)) return;
  Tidy(found->second);
  // It may have been the writer that kept readers out.
  ready_.emplace(key.name);
  work.NoteReady();
}

void LockTable::WakeIf(Work& work, const std::function<bool(const Key&)>& chosen) {
  if (waiters_ == 0) return;
  for (const auto& [name, lock] : locks_) {
    if (!lock.line.empty() && chosen(lock.key())) ready_.insert(name);
  }
  work.NoteReady();
}

void LockTable::ServeReady(Work& work) {
  if (work.ticket().paused || work.node().pause().writes()) return;
  for (const std::string& name : std::exchange(ready_, {})) {
    const auto found = locks_.find(name);
    if (found == locks_.end()) continue;
    // Its slot is frozen, and may yet stay here. Once it has gone, the waiters are redirected.
    if (const Key key(kLockDb, name); keyspace_.IsFrozen(key) && !keyspace_.IsHidden(key)) {
      ready_.insert(name);
      continue;
    }
    ServeLine(work, found->second);
    Tidy(found->second);
  }
}

void LockTable::ServeLine(Work& work, Lock& lock) {
  while (!lock.line.empty()) {
    const std::shared_ptr<Waiter> first = lock.line.first();
    if (!TryToServe(work, *first)) return;
    Dequeue(lock, *first);
    // An owner never waits for itself. A retry, for one, may be in line behind its first attempt.
    const std::string_view owner = WaitingLine::OwnerOf(*first);
    if (lock.Find(owner) == nullptr) continue;
    for (const std::shared_ptr<Waiter>& same : lock.line.AllOf(owner)) {
      if (lock.Find(owner) != nullptr && TryToServe(work, *same)) Dequeue(lock, *same);
    }
  }
}

// Returns whether the wait is over.
bool LockTable::TryToServe(Work& work, Waiter& waiter) {
  const std::lock_guard guard(waiter.mutex);
  if (waiter.ended) return true;
  serving_ = true;
  const bool answered = ServeWaiter(work, waiter);
  serving_ = false;
  return answered;
}

}  // namespace holdfast
