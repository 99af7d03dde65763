#include "node/features/locks/lock_waiters.h"

#include <utility>

#include "node/command/blocked_command.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {

size_t LockWaiters::CountFor(std::string_view name) const {
  const auto found = lines_.find(name);
  return found == lines_.end() ? 0 : found->second.size();
}

void LockWaiters::Enqueue(std::string_view name, std::shared_ptr<BlockedCommand> waiter) {
  waiter->on_leave = [this, lock = std::string(name), left = waiter.get()](Work& work) {
    Leave(work, lock, *left);
  };
  lines_[std::string(name)].Add(std::move(waiter));
  count_ += 1;
}

bool LockWaiters::Dequeue(WaitingLine& line, const BlockedCommand& waiter) {
  if (!line.Remove(waiter)) return false;
  count_ = count_ - 1;
  return true;
}

// For a waiter that has ended, whether or not it is still in line.
void LockWaiters::Leave(Work& work, std::string_view name, const BlockedCommand& waiter) {
  const auto found = lines_.find(name);
  if (found == lines_.end() || !Dequeue(found->second, waiter)) return;
  if (found->second.empty()) lines_.erase(found);
  // It may have been the writer that kept readers out.
  if (MarkReady(name)) work.NoteReady();
}

bool LockWaiters::MarkReady(std::string_view name) {
  if (!lines_.contains(name)) return false;
  ready_.emplace(name);
  return true;
}

void LockWaiters::WakeIf(Work& work, const KeyChooser& chosen) {
  for (const auto& [name, line] : lines_) {
    if (chosen(Key(kLockDb, name))) ready_.insert(name);
  }
  if (any_ready()) work.NoteReady();
}

void LockWaiters::Serve(Work& work) {
  if (!any_ready() || work.ticket().paused || work.engine().admission().writes_paused()) return;
  for (const std::string& name : std::exchange(ready_, {})) {
    const auto found = lines_.find(name);
    if (found == lines_.end()) continue;
    // Its slot is frozen, and may yet stay here. Once it has gone, the waiters are redirected.
    if (const Key key(kLockDb, name); keyspace_.IsFrozen(key) && !keyspace_.IsHidden(key)) {
      ready_.insert(name);
      continue;
    }
    ServeLine(work, name, found->second);
    if (found->second.empty()) lines_.erase(found);
  }
}

void LockWaiters::ServeLine(Work& work, std::string_view name, WaitingLine& line) {
  while (!line.empty()) {
    const std::shared_ptr<BlockedCommand> first = line.first();
    if (!TryToServe(work, *first)) return;
    Dequeue(line, *first);
    // An owner never waits for itself. A retry, for one, may be in line behind its first attempt.
    const std::string_view owner = WaitingLine::OwnerOf(*first);
    if (!holds_(name, owner)) continue;
    for (const std::shared_ptr<BlockedCommand>& same : line.AllOf(owner)) {
      if (holds_(name, owner) && TryToServe(work, *same)) Dequeue(line, *same);
    }
  }
}

// Returns whether the wait is over.
bool LockWaiters::TryToServe(Work& work, BlockedCommand& waiter) {
  serving_ = true;
  const bool over = waiter.Serve(work);
  serving_ = false;
  return over;
}

}  // namespace holdfast
