#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "base/relaxed.h"
#include "node/engine/shard_extension.h"
#include "node/features/locks/waiting_line.h"

namespace holdfast {

class Keyspace;

// Those who wait for the locks of one shard. Only the first in line can get a lock, so no reader
// overtakes a writer. For whoever has the shard.
class LockWaiters {
 public:
  using HolderTest = std::function<bool(std::string_view name, std::string_view owner)>;

  // `holds` says whether an owner holds a lock.
  LockWaiters(const Keyspace& keyspace, HolderTest holds)
      : keyspace_(keyspace), holds_(std::move(holds)) {}

  // Any thread.
  size_t count() const { return count_; }
  size_t CountFor(std::string_view name) const;
  // Whether the running command is a waiter whose turn it is.
  bool serving() const { return serving_; }
  bool any_ready() const { return !ready_.empty(); }

  // It leaves the line when its wait ends, however that comes.
  void Enqueue(std::string_view name, std::shared_ptr<BlockedCommand> waiter);
  // The lock's first waiter may get it now. Returns whether there is one.
  bool MarkReady(std::string_view name);
  // Has the waiters of these locks run again, since their slots have thawed or moved.
  void WakeIf(Work& work, const KeyChooser& chosen);
  // Between commands: runs the waiters whose turn may have come.
  void Serve(Work& work);

 private:
  void Leave(Work& work, std::string_view name, const BlockedCommand& waiter);
  bool Dequeue(WaitingLine& line, const BlockedCommand& waiter);
  void ServeLine(Work& work, std::string_view name, WaitingLine& line);
  bool TryToServe(Work& work, BlockedCommand& waiter);

  const Keyspace& keyspace_;
  const HolderTest holds_;
  std::map<std::string, WaitingLine, std::less<>> lines_;  // By the lock's name. None is empty.
  std::set<std::string> ready_;
  bool serving_ = false;
  Relaxed<size_t> count_;
};

}  // namespace holdfast
