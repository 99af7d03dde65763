#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/relaxed.h"
#include "node/features/locks/fencing.h"
#include "node/features/locks/holder.h"
#include "node/features/locks/lease.h"
#include "node/features/locks/waiting_line.h"
#include "storage/effects/key.h"

namespace holdfast {

class Keyspace;
class Node;
class Work;

// A lock that has holders or waiters.
struct Lock {
  struct Tenure {
    int64_t Left(int64_t now_ms) const { return lease.Left(holder.ttl_ms, now_ms); }

    Holder holder;
    Lease lease = {};
  };

  Key key() const { return {kLockDb, name}; }
  bool shared() const { return !holders.empty() && holders.begin()->second.holder.shared; }
  const Tenure* Find(std::string_view owner) const {
    const auto found = holders.find(owner);
    return found == holders.end() ? nullptr : &found->second;
  }

  std::string_view name;
  std::map<std::string, Tenure, std::less<>> holders;
  WaitingLine line;
  int64_t review_ms = INT64_MAX;  // No lease ends before this.
};

struct LockCounts {
  size_t locks = 0;
  size_t holders = 0;
  size_t waiters = 0;
};

// Of all shards. Any thread.
LockCounts CountLocks(const Node& node);

// The locks of one shard: a copy of what kLockDb stores about their holders, with what is not
// stored, their leases and waiters. A holder holds until its removal is written, whatever the time.
// For whoever has the shard.
class LockTable {
 public:
  using Locks = std::map<std::string, Lock, std::less<>>;

  explicit LockTable(Keyspace& keyspace) : keyspace_(keyspace), former_(keyspace) {}

  // Reading. The reply of work that has read or written a lock waits for the real commit.

  // Ends the leases that are over, if the work may. The result is good until the next call that
  // changes the table, and is null if nobody holds or waits.
  const Lock* Find(Work& work, std::string_view name);
  const Locks& All(Work& work);
  bool IsHeldBy(Work& work, std::string_view name, int64_t token);
  LockReceipts ReceiptsOf(const Key& key, std::string_view owner) const;
  // Whether the running command is a waiter whose turn it is.
  bool serving() const { return serving_; }

  // Writing.

  int64_t TakeToken(Work& work, const Key& key);
  // Adds or changes a holder. Its lease lasts at least `holder.ttl_ms` from now, and gets no
  // shorter.
  void Put(Work& work, const Key& key, std::string_view owner, Holder holder,
           std::optional<Lease::Pulse> pulse);
  // Changes a holder, and leaves its lease alone.
  void Amend(Work& work, const Key& key, std::string_view owner, Holder holder);
  // `receipts` are kept for a while.
  void Remove(Work& work, const Key& key, std::string_view owner, const LockReceipts& receipts);

  // Waiting.

  void Enqueue(const Key& key, std::shared_ptr<Waiter> waiter);
  // For a waiter that has ended, whether or not it is still in line.
  void Leave(Work& work, const Key& key, const Waiter& waiter);
  // Has the waiters of these locks run again, since their slots have thawed or moved.
  void WakeIf(Work& work, const std::function<bool(const Key&)>& chosen);
  // Between commands: runs the waiters whose turn may have come.
  void Serve(Work& work) {
    if (!ready_.empty()) ServeReady(work);
  }

  // Keeping up with time, and with entries that are replayed, imported or dropped.

  // A short piece of background work. Returns whether there is more.
  bool Step(Work& work);
  // How long until Step has a lease to look at.
  std::optional<int64_t> MsUntilDue() const;
  // Gives every lease its full time again: another primary may have renewed it.
  void Restart();
  // Closes the connections that keep these locks alive, since their slots have gone to a group that
  // does not hear them.
  void CloseKeepersIf(const std::function<bool(const Key&)>& chosen) const;
  void Changed(const Key& key) {
    if (!writing_ && (key.db == kLockDb || key.db == kFencingDb)) stale_.emplace(key.db, key.name);
  }
  void EndTurn() {
    if (!stale_.empty()) CatchUp();
  }
  void Dropping(int db);

 private:
  friend LockCounts CountLocks(const Node& node);
  class Writing;

  Lock& FindOrAdd(std::string_view name);
  void Schedule(Lock& lock, int64_t review_ms);
  // May destroy the lock, as may the two after it.
  void Tidy(Lock& lock);
  void Review(Work& work, Lock& lock, int64_t now_ms);
  void Reread(Lock& lock);
  void CatchUp();
  void Erase(Work& work, Lock& lock, std::string_view owner, const LockReceipts& receipts);
  void CountHolders(const Lock& lock, size_t before);
  size_t FormerHoldersLimit(const Work& work) const;

  // In lock_table_waiters.cc.
  void ServeReady(Work& work);
  void ServeLine(Work& work, Lock& lock);
  bool TryToServe(Work& work, Waiter& waiter);
  bool Dequeue(Lock& lock, const Waiter& waiter);

  Keyspace& keyspace_;
  Locks locks_;
  FormerHolders former_;
  std::set<std::pair<int64_t, Lock*>> reviews_;
  std::set<std::string> ready_;                  // Locks whose first waiter may be served.
  std::set<std::pair<int, std::string>> stale_;  // Entries that others have changed in this turn.
  uint64_t written_epoch_ = 0;
  bool writing_ = false;
  bool serving_ = false;
  Relaxed<size_t> held_locks_;
  Relaxed<size_t> holders_;
  Relaxed<size_t> waiters_;
};

}  // namespace holdfast
