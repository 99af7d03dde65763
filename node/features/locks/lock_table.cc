#include "node/features/locks/lock_table.h"

#include <algorithm>
#include <vector>

#include "base/clock.h"
#include "node/command/client.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/work.h"
#include "storage/types/hash.h"
#include "storage/types/make_object.h"

namespace holdfast {
namespace {

constexpr int64_t kAtOnce = 0;
constexpr int64_t kNoReview = INT64_MAX;
// How often a lock whose slot is on the move is looked at again.
constexpr int64_t kStillReviewMs = 250;

// A log that lags stops background work, but must not make a command see a lease that is over.
bool MayLapse(const Work& work) {
  return work.DeletesKeys() && !work.engine().admission().writes_paused();
}

}  // namespace

// The scope of the table's own changes to the keyspace.
class LockTable::Writing {
 public:
  Writing(LockTable& table, Work& work) : table_(table) {
    table_.writing_ = true;
    if (work.ticket().logging) table_.written_epoch_ = work.ticket().epoch;
    work.AwaitCommit(table_.written_epoch_);
  }
  Writing(const Writing&) = delete;
  Writing& operator=(const Writing&) = delete;
  ~Writing() {
    table_.keyspace_.EndEdits();
    table_.writing_ = false;
  }

  Hash& Holders(const Key& key) const {
    Keyspace& keyspace = table_.keyspace_;
    Entry* entry = keyspace.FindStored(key);
    return static_cast<Hash&>(entry != nullptr ? keyspace.Edit(key, *entry)
                                               : keyspace.Create(key, MakeObject(Type::kHash)));
  }

 private:
  LockTable& table_;
};

LockTable::LockTable(Shard& owner)
    : ShardExtension(owner),
      keyspace_(owner.keyspace()),
      former_(keyspace_),
      waiters_(keyspace_, [this](std::string_view name, std::string_view holder) {
        return FindTenure(name, holder) != nullptr;
      }) {}

const Lock* LockTable::Find(Work& work, std::string_view name) {
  CatchUp();
  work.AwaitCommit(written_epoch_);
  auto found = locks_.find(name);
  if (found == locks_.end()) return nullptr;
  if (const int64_t now_ms = MonotonicMs(); found->second.review_ms <= now_ms && MayLapse(work)) {
    Review(work, found->second, now_ms);
    found = locks_.find(name);
  }
  return found == locks_.end() ? nullptr : &found->second;
}

const LockTable::ByName& LockTable::All(Work& work) {
  CatchUp();
  work.AwaitCommit(written_epoch_);
  const int64_t now_ms = MonotonicMs();
  while (MayLapse(work) && !reviews_.empty() && reviews_.begin()->first <= now_ms) {
    Review(work, *reviews_.begin()->second, now_ms);
  }
  return locks_;
}

bool LockTable::IsHeldBy(Work& work, std::string_view name, int64_t token) {
  const Lock* lock = Find(work, name);
  if (lock == nullptr || keyspace_.IsFrozen(lock->key())) return false;
  const int64_t now_ms = MonotonicMs();
  return std::ranges::any_of(lock->holders, [&](const auto& held) {
    const auto& [holder, lease] = held.second;
    return holder.token == token && now_ms < lease.End(holder.ttl_ms, now_ms);
  });
}

const Lock::Tenure* LockTable::FindTenure(std::string_view name, std::string_view owner) const {
  const auto found = locks_.find(name);
  return found == locks_.end() ? nullptr : found->second.Find(owner);
}

LockReceipts LockTable::ReceiptsOf(const Key& key, std::string_view owner) const {
  const Lock::Tenure* tenure = FindTenure(key.name, owner);
  return tenure != nullptr ? tenure->holder.receipts : former_.Find(key, owner);
}

int64_t LockTable::TakeToken(Work& work, const Key& key) {
  const Writing writing(*this, work);
  return TakeFencingToken(keyspace_, key.slot());
}

void LockTable::Put(Work& work, const Key& key, std::string_view owner, Holder holder,
                    std::optional<Lease::Pulse> pulse) {
  const int64_t now_ms = MonotonicMs();
  Lock& lock = FindOrAdd(key.name);
  const size_t before = lock.holders.size();
  const auto [place, added] = lock.holders.try_emplace(std::string(owner));
  CountHolders(lock, before);
  Lock::Tenure& tenure = place->second;
  if (!added) tenure.lease.Update(tenure.holder.ttl_ms, now_ms);
  tenure.lease.Extend(holder.ttl_ms, now_ms);
  if (!added) holder.ttl_ms = std::max(holder.ttl_ms, tenure.Left(now_ms));
  // A connection that keeps it alive counts on the time that it asked for.
  if (tenure.lease.kept_alive()) holder.ttl_ms = std::max(holder.ttl_ms, tenure.holder.ttl_ms);
  if (pulse) tenure.lease.KeepAliveBy(*std::move(pulse));

  Schedule(lock, std::min(lock.review_ms, tenure.lease.End(holder.ttl_ms, now_ms)));
  Amend(work, key, owner, std::move(holder));
}

void LockTable::Amend(Work& work, const Key& key, std::string_view owner, Holder holder) {
  Holder& current = FindOrAdd(key.name).holders.find(owner)->second.holder;
  // A plain renewal writes nothing.
  if (const std::string stored = holder.Encode(); stored != current.Encode()) {
    const Writing writing(*this, work);
    if (current.holds == 0) former_.Store(key, owner, {});
    writing.Holders(key).Set(owner, stored);
  }
  current = std::move(holder);
}

void LockTable::Remove(Work& work, const Key& key, std::string_view owner,
                       const LockReceipts& receipts) {
  Lock& lock = FindOrAdd(key.name);
  Erase(work, lock, owner, receipts);
  Tidy(lock);
}

void LockTable::Erase(Work& work, Lock& lock, std::string_view owner,
                      const LockReceipts& receipts) {
  const Writing writing(*this, work);
  const Key key = lock.key();
  former_.Store(key, owner, receipts);
  if (!receipts.empty()) former_.ForgetOne(MonotonicMs(), FormerHoldersLimit(work));
  writing.Holders(key).Erase(owner);
  const size_t before = lock.holders.size();
  lock.holders.erase(lock.holders.find(owner));
  CountHolders(lock, before);
  if (waiters_.MarkReady(lock.name)) work.NoteReady();
}

size_t LockTable::FormerHoldersLimit(const Work& work) const {
  const int shards = work.engine().shard_count();
  return (work.settings().lock_remembered_owners - 1) / shards + 1;
}

void LockTable::CountHolders(const Lock& lock, size_t before) {
  holders_ += lock.holders.size() - before;
  held_locks_ += size_t{!lock.holders.empty()} - size_t{before != 0};
}

Lock& LockTable::FindOrAdd(std::string_view name) {
  auto found = locks_.find(name);
  if (found == locks_.end()) {
    found = locks_.try_emplace(std::string(name)).first;
    found->second.name = found->first;
  }
  return found->second;
}

void LockTable::Schedule(Lock& lock, int64_t review_ms) {
  if (review_ms == lock.review_ms) return;
  reviews_.erase({lock.review_ms, &lock});
  lock.review_ms = review_ms;
  if (review_ms != kNoReview) reviews_.emplace(review_ms, &lock);
}

void LockTable::Tidy(Lock& lock) {
  if (!lock.holders.empty()) return;
  Schedule(lock, kNoReview);
  locks_.erase(locks_.find(lock.name));
}

void LockTable::Review(Work& work, Lock& lock, int64_t now_ms) {
  if (keyspace_.IsFrozen(lock.key())) {
    for (auto& [owner, tenure] : lock.holders) tenure.lease.Stop();
    return Schedule(lock, now_ms + kStillReviewMs);
  }
  int64_t first_end = kNoReview;
  for (auto next = lock.holders.begin(); next != lock.holders.end();) {
    auto& [owner, tenure] = *next++;
    tenure.lease.Update(tenure.holder.ttl_ms, now_ms);
    if (const int64_t end = tenure.lease.End(tenure.holder.ttl_ms, now_ms); now_ms < end) {
      first_end = std::min(first_end, end);
    } else {
      counters_.Add(LockCounter::kLapses);
      Erase(work, lock, owner, tenure.holder.receipts);
    }
  }
  Schedule(lock, first_end);
  Tidy(lock);
}

bool LockTable::Step(Work& work) {
  if (!work.MayChangeUnasked()) return false;
  // Some may have been left waiting during a pause.
  if (waiters_.any_ready()) work.NoteReady();
  const int64_t now_ms = MonotonicMs();
  if (!reviews_.empty() && reviews_.begin()->first <= now_ms) {
    Review(work, *reviews_.begin()->second, now_ms);
    return true;
  }
  // Nobody has to wait for this: a receipt that comes back does no harm.
  return former_.ForgetOne(now_ms, FormerHoldersLimit(work));
}

std::optional<int64_t> LockTable::MsUntilDue(const Work& work) const {
  if (reviews_.empty() || !work.MayChangeUnasked()) return std::nullopt;
  return std::max<int64_t>(reviews_.begin()->first - MonotonicMs(), 0);
}

// Every lease gets its full time again: another primary may have renewed it.
void LockTable::BeganLeading(Work& /*work*/) {
  former_.Restart(MonotonicMs());
  for (auto& [name, lock] : locks_) {
    for (auto& [owner, tenure] : lock.holders) tenure.lease = {};
    Schedule(lock, kAtOnce);
  }
}

void LockTable::ChangedMany(Work& work, KeysChange change, const KeyChooser& chosen) {
  if (change == KeysChange::kReplaced) return;  // No flush or swap reaches the locks.
  if (change == KeysChange::kLost) CloseKeepersIf(chosen);
  waiters_.WakeIf(work, chosen);
}

// Closes the connections that keep these locks alive, since their slots have gone to a group that
// does not hear them.
void LockTable::CloseKeepersIf(const KeyChooser& chosen) const {
  for (const auto& [name, lock] : locks_) {
    for (const auto& [owner, tenure] : lock.holders) {
      if (!tenure.lease.kept_alive() || !chosen(lock.key())) continue;
      for (const Lease::Pulse& pulse : tenure.lease.pulses()) {
        if (const std::shared_ptr<Client> client = pulse.connection.lock()) client->Kill();
      }
    }
  }
}

void LockTable::Changed(Work& /*work*/, const Key& key) {
  if (!writing_ && (key.db == kLockDb || key.db == kFencingDb)) MarkStale(key.db, key.name);
}

void LockTable::MarkStale(int db, std::string_view name) {
  if (stale_.empty()) HearTurnEnds(true);
  stale_.emplace(db, name);
}

void LockTable::CatchUp() {
  if (stale_.empty()) return;
  HearTurnEnds(false);
  for (const auto& [db, name] : std::exchange(stale_, {})) {
    db == kLockDb ? Reread(FindOrAdd(name)) : former_.Reread(name);
  }
}

void LockTable::Reread(Lock& lock) {
  const size_t before = lock.holders.size();
  lock.holders.clear();
  if (const Entry* entry = keyspace_.FindStored(lock.key())) {
    for (const Member field : static_cast<const Hash*>(entry->object())->fields()) {
      lock.holders.emplace(field.key, Lock::Tenure{Holder::Decode(field.value)});
    }
  }
  CountHolders(lock, before);
  waiters_.MarkReady(lock.name);
  Schedule(lock, kAtOnce);
  Tidy(lock);
}

void LockTable::Replacing(Work& /*work*/, int db, std::optional<int> /*swapped_with*/) {
  if (db == kFencingDb) former_.Clear();
  if (db != kLockDb) return;
  for (const auto& [name, lock] : locks_) MarkStale(db, name);
}

}  // namespace holdfast
