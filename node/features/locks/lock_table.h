#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/relaxed.h"
#include "node/engine/shard_extension.h"
#include "node/features/locks/fencing.h"
#include "node/features/locks/holder.h"
#include "node/features/locks/lease.h"
#include "node/features/locks/lock_counters.h"
#include "node/features/locks/lock_waiters.h"
#include "storage/effects/key.h"

namespace holdfast {

class Keyspace;

// A lock that has holders.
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
  int64_t review_ms = INT64_MAX;  // No lease ends before this.
};

// The locks of one shard: a copy of what kLockDb stores about their holders, with what is not
// stored, their leases and waiters. A holder holds until its removal is written, whatever the time.
// For whoever has the shard.
class LockTable final : private ShardExtension {
 public:
  using ByName = std::map<std::string, Lock, std::less<>>;

  explicit LockTable(Shard& owner);

  LockWaiters& waiters() { return waiters_; }
  const LockWaiters& waiters() const { return waiters_; }
  LockCounters& counters() { return counters_; }
  const LockCounters& counters() const { return counters_; }
  // Any thread may call these two.
  size_t lock_count() const { return held_locks_; }
  size_t holder_count() const { return holders_; }

  // Reading. The reply of work that has read or written a lock waits for the real commit.

  // Ends the leases that are over, if the work may. The result is good until the next call that
  // changes the table, and is null if nobody holds it.
  const Lock* Find(Work& work, std::string_view name);
  const ByName& All(Work& work);
  bool IsHeldBy(Work& work, std::string_view name, int64_t token);
  LockReceipts ReceiptsOf(const Key& key, std::string_view owner) const;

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

 private:
  class Writing;

  // Keeping up with time, and with entries that are replayed, imported or dropped.
  void Changed(Work& work, const Key& key) override;
  void TurnEnds(Work& /*work*/, std::string_view /*effects*/) override { CatchUp(); }
  void Replacing(Work& work, int db, std::optional<int> swapped_with) override;
  void ChangedMany(Work& work, KeysChange change, const KeyChooser& chosen) override;
  void BeganLeading(Work& work) override;
  void Serve(Work& work) override { waiters_.Serve(work); }
  bool Step(Work& work) override;
  std::optional<int64_t> MsUntilDue(const Work& work) const override;

  const Lock::Tenure* FindTenure(std::string_view name, std::string_view owner) const;
  Lock& FindOrAdd(std::string_view name);
  void Schedule(Lock& lock, int64_t review_ms);
  // May destroy the lock, as may the two after it.
  void Tidy(Lock& lock);
  void Review(Work& work, Lock& lock, int64_t now_ms);
  void Reread(Lock& lock);
  void MarkStale(int db, std::string_view name);
  void CatchUp();
  void Erase(Work& work, Lock& lock, std::string_view owner, const LockReceipts& receipts);
  void CountHolders(const Lock& lock, size_t before);
  size_t FormerHoldersLimit(const Work& work) const;
  void CloseKeepersIf(const KeyChooser& chosen) const;

  Keyspace& keyspace_;
  ByName locks_;
  FormerHolders former_;
  LockWaiters waiters_;
  LockCounters counters_;
  std::set<std::pair<int64_t, Lock*>> reviews_;
  std::set<std::pair<int, std::string>> stale_;  // Entries that others have changed in this turn.
  uint64_t written_epoch_ = 0;
  bool writing_ = false;
  Relaxed<size_t> held_locks_;
  Relaxed<size_t> holders_;
};

}  // namespace holdfast
