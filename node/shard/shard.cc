#include "node/shard/shard.h"

#include "node/config/keyspace_events.h"
#include "node/config/settings.h"
#include "node/locks/lock_table.h"
#include "node/node.h"
#include "node/shard/shard_worker.h"
#include "node/shard/work.h"
#include "node/trouble/trouble.h"
#include "replication/group.h"
#include "storage/keyspace/slot_export.h"

namespace holdfast {
namespace {

// What a smaller write takes beyond `maxmemory` is left to the next write, or the next tick.
constexpr int64_t kBigGrowthBytes = int64_t{64} << 10;

[[gnu::noinline]] void EvictIfOverLimit(Work& work) {
  Node& node = work.node();
  const Settings& settings = work.settings();
  if (settings.maxmemory == 0 || settings.maxmemory_policy == EvictionPolicy::kNoEviction ||
      !work.MayChangeUnasked() || node.memory().used() <= settings.maxmemory) {
    return;
  }
  node.scheduler().Submit(&work.worker(), Job::Kind::kBorrow, node.all_shards(), [](Work& all) {
    if (all.MayChangeUnasked()) static_cast<void>(all.MayGrow());
  });
}

}  // namespace

Shard::Shard(ShardWorker& worker, int databases, uint64_t seed,
             std::atomic<uint64_t>& fence_counter)
    : index_(worker.index()),
      keyspace_(databases, seed, *this, fence_counter),
      tracked_(worker.node().trackers()),
      locks_(std::make_shared<LockTable>(keyspace_)),
      fill_leases_(worker),
      background_(*this, worker),
      figures_(databases) {}

void Shard::BeginTurn(Work& work, Turn turn) {
  work_ = &work;
  if (work.ticket().leading && work.ticket().logging && turn.expiry != Turn::Expiry::kIgnore) {
    turn.effects = &effects(turn.epoch);
    effects_before_ = turn.effects->bytes.size();
  }
  keyspace_.BeginTurn(turn);
}

void Shard::EndTurn() {
  locks_->EndTurn();
  tracked_.EndTurn();
  Node& node = work_->node();
  if (const int64_t growth = unreported_memory(); growth != 0) {
    reported_memory_ = keyspace_.memory();
    node.memory().Report(index_, reported_memory_);
    if (growth >= kBigGrowthBytes) EvictIfOverLimit(*work_);
  }
  if (const EffectBuffer* effects = keyspace_.turn().effects;
      effects != nullptr && effects->bytes.size() != effects_before_) {
    const size_t steps = CommitMarks::InWholeSteps(effects->bytes.size()) -
                         CommitMarks::InWholeSteps(effects_before_);
    if (steps != 0) node.marks().AddUncommitted(static_cast<int64_t>(steps));
    if (slot_export_)
      slot_export_->Follow(std::string_view(effects->bytes).substr(effects_before_));
    work_->worker().WakeLogSoon();
    if (node.marks().saturated()) node.group().SyncSoon();
  }
  UpdateFigures();
  if (!keyspace_.lazy_free().HasWork()) return;
  keyspace_.lazy_free().KeepUp();
  if (keyspace_.lazy_free().HasWork()) background_.Wake(work_->worker());
}

void Shard::UpdateFigures() {
  const uint64_t changes = keyspace_.changes();
  if (work_->ticket().loading) saved_changes_ = changes;
  figures_.changes_since_snapshot = changes - saved_changes_;
  figures_.memory = keyspace_.memory();
  figures_.lookups = keyspace_.lookups();
  if (std::exchange(counted_changes_, changes) == changes) return;
  for (const int db : keyspace_.databases_in_use()) {
    if (db < 0) continue;
    const Database& database = *keyspace_.DatabaseIfAny(db);
    ShardFigures::Counts& counts = figures_.databases[db];
    counts.keys = database.VisibleKeys();
    const size_t expiring = database.expiring - database.hidden.expiring;
    counts.expiring = expiring;
    // Only the mean is shown, so hidden keys may have their share in it.
    counts.expiry_sum = static_cast<double>(
        database.hidden.expiring == 0 ? database.expiry_sum
                                      : database.expiry_sum / database.expiring * expiring);
  }
}

void Shard::BeginSnapshot(std::shared_ptr<SnapshotSink> sink) {
  keyspace_.snapshotter().Begin(std::move(sink));
  saved_changes_ = keyspace_.changes();
  background_.Wake(work_->worker());
}

void Shard::SetAside(const SlotSet& still, const SlotSet& hidden) {
  keyspace_.FreezeSlots(still, hidden);
  counted_changes_ = UINT64_MAX;
}

void Shard::Changed(const Key& key) {
  if (!watches_.empty()) watches_.Changed(key);
  if (!blocked_.empty() && blocked_.Written(keyspace_, key, work_->NextChange())) {
    work_->NoteReady();
  }
  if (!fill_leases_.empty()) fill_leases_.Void(*work_, key);
  if (key.db < 0 && !IsShadowDb(key.db)) return locks_->Changed(key);
  Invalidate(key, work_->client());
}

inline void Shard::Invalidate(const Key& key, const Client* writer) {
  if (key.db < 0 && !IsShadowDb(key.db)) return;
  if (!tracked_.empty()) tracked_.Changed(key.name, writer);
  if (work_->node().trackers().has_broadcasts() && !keyspace_.IsHidden(key)) {
    tracked_.Broadcast(key.name, writer);
  }
}

void Shard::Happened(KeyEvent event, const Key& key) {
  Stats& stats = work_->worker().stats();
  switch (event) {
    case KeyEvent::kCreated:
      return work_->Notify(kNewKeyEvents, "new", key);
    case KeyEvent::kEmptied:
      return work_->Notify(kGenericEvents, "del", key);
    case KeyEvent::kPartsExpired:
      stats.Add(Counter::kExpiredParts);
      Invalidate(key, nullptr);
      return work_->Notify(kHashEvents, "hexpired", key);
    case KeyEvent::kExpired:
    case KeyEvent::kEvicted:
      break;
  }
  // Nobody asked for this, so even a tracker that skips its own writes must hear of it.
  Invalidate(key, nullptr);
  const bool expired = event == KeyEvent::kExpired;
  if (expired && IsShadowDb(key.db)) return;
  stats.Add(expired ? Counter::kExpiredKeys : Counter::kEvictedKeys);
  work_->Notify(expired ? kExpiredEvents : kEvictedEvents, expired ? "expired" : "evicted", key);
}

void Shard::Large(const Key& key, const Entry& entry) {
  work_->node().trouble().big_keys(index_).Consider(key, KeySize::Of(entry));
}

void Shard::Replacing(int db, std::optional<int> swapped_with) {
  if (swapped_with && db < *swapped_with) {
    work_->node().trouble().big_keys(index_).SwapDatabases(db, *swapped_with);
  }
  watches_.ChangedIf([&](Key key) {
    const auto exists_in = [&](int in) {
      key.db = in;
      return keyspace_.FindStored(key) != nullptr;
    };
    return key.db == db && (exists_in(db) || (swapped_with && exists_in(*swapped_with)));
  });
  locks_->Dropping(db);
  if (blocked_.DatabaseChanged(db)) work_->NoteReady();
  if (db >= 0) {
    figures_.databases[db].keys = 0;
    figures_.databases[db].expiring = 0;
    figures_.databases[db].expiry_sum = 0;
  }
  if (db >= 0 || IsShadowDb(db)) work_->NoteFlush();
}

}  // namespace holdfast
