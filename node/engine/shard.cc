#include "node/engine/shard.h"

#include <bit>
#include <utility>

#include "node/config/keyspace_events.h"
#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "replication/state_machine.h"

namespace holdfast {
namespace {

constexpr size_t kMaxExtensions = 31;

void SetBit(std::atomic<uint32_t>& bits, uint32_t bit, bool wanted) {
  if (((bits.load(std::memory_order_relaxed) & bit) != 0) == wanted) return;
  wanted ? bits |= bit : bits &= ~bit;
}

}  // namespace

ShardExtension::ShardExtension(Shard& shard)
    : shard_(shard), bit_(uint32_t{1} << shard.extensions_.size()) {
  INVARIANT(shard.extensions_.size() < kMaxExtensions);
  shard.extensions_.push_back(this);
}

void ShardExtension::HearKeys(bool wanted) { SetBit(shard_.hearing_keys_, bit_, wanted); }
void ShardExtension::HearTurnEnds(bool wanted) { SetBit(shard_.hearing_turn_ends_, bit_, wanted); }

Shard::Shard(ShardWorker& worker, int databases, uint64_t seed,
             std::atomic<uint64_t>& fence_counter)
    : index_(worker.index()),
      worker_(worker),
      keyspace_(databases, seed, *this, fence_counter),
      background_(*this, worker),
      figures_(databases) {}

template <typename Tell>
void Shard::TellEach(uint32_t bits, const Tell& tell) {
  for (; bits != 0; bits &= bits - 1) tell(*extensions_[std::countr_zero(bits)]);
}

void Shard::BeginTurn(Work& work, Turn turn) {
  work_ = &work;
  if (work.ticket().leading && work.ticket().logging && turn.expiry != Turn::Expiry::kIgnore) {
    turn.effects = &effects(turn.epoch);
    effects_before_ = turn.effects->bytes.size();
  }
  keyspace_.BeginTurn(turn);
}

void Shard::EndTurn() {
  Engine& engine = work_->engine();
  const EffectBuffer* buffer = keyspace_.turn().effects;
  const size_t logged = buffer == nullptr ? 0 : buffer->bytes.size() - effects_before_;
  TellEach(hearing_turn_ends_, [&](ShardExtension& extension) {
    extension.TurnEnds(*work_,
                       logged == 0 ? "" : std::string_view(buffer->bytes).substr(effects_before_));
  });
  if (const int64_t change = ReportMemory()) engine.memory().EvictAfter(*work_, change);
  if (logged != 0) {
    const size_t steps = CommitMarks::InWholeSteps(effects_before_ + logged) -
                         CommitMarks::InWholeSteps(effects_before_);
    if (steps != 0) engine.marks().AddUncommitted(static_cast<int64_t>(steps));
    work_->worker().WakeLogSoon();
    if (engine.marks().saturated()) engine.log().SyncSoon();
  }
  UpdateFigures();
  if (!keyspace_.lazy_free().HasWork()) return;
  keyspace_.lazy_free().KeepUp();
  if (keyspace_.lazy_free().HasWork()) background_.Wake(work_->worker());
}

int64_t Shard::ReportMemory() {
  const int64_t growth = unreported_memory();
  if (growth == 0) return 0;
  reported_memory_ = keyspace_.memory();
  work_->engine().memory().Report(index_, reported_memory_);
  return growth;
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

void Shard::FreezeSlots(const SlotSet& frozen, const SlotSet& hidden) {
  keyspace_.FreezeSlots(frozen, hidden);
  counted_changes_ = UINT64_MAX;
}

void Shard::DeletedMissing(const Key& key) {
  TellEach(hearing_keys_,
           [&](ShardExtension& extension) { extension.DeletedMissing(*work_, key); });
}

void Shard::Changed(const Key& key) {
  if (!blocked_.empty() && blocked_.Written(keyspace_, key, work_->NextChange())) {
    work_->NoteReady();
  }
  TellEach(key.db < 0 ? (uint32_t{1} << extensions_.size()) - 1 : hearing_keys_.load(),
           [&](ShardExtension& extension) { extension.Changed(*work_, key); });
}

void Shard::Happened(KeyEvent event, const Key& key) {
  if (event == KeyEvent::kCreated) return work_->Notify(kNewKeyEvents, "new", key);
  if (event == KeyEvent::kEmptied) return work_->Notify(kGenericEvents, "del", key);

  TellEach(hearing_keys_, [&](ShardExtension& extension) { extension.Lapsed(*work_, key); });
  if (event == KeyEvent::kPartsExpired) {
    figures_.expired_parts += 1;
    work_->Notify(kHashEvents, "hexpired", key);
  } else if (event == KeyEvent::kEvicted) {
    figures_.evicted_keys += 1;
    work_->Notify(kEvictedEvents, "evicted", key);
  } else if (!IsShadowDb(key.db)) {
    figures_.expired_keys += 1;
    work_->Notify(kExpiredEvents, "expired", key);
  }
}

void Shard::Large(const Key& key, const Entry& entry) {
  for (ShardExtension* extension : extensions_) extension->Large(key, entry);
}

void Shard::Replacing(int db, std::optional<int> swapped_with) {
  for (ShardExtension* extension : extensions_) extension->Replacing(*work_, db, swapped_with);
  if (blocked_.DatabaseChanged(db)) work_->NoteReady();
  if (db >= 0) {
    figures_.databases[db].keys = 0;
    figures_.databases[db].expiring = 0;
    figures_.databases[db].expiry_sum = 0;
  }
  if (db >= 0 || IsShadowDb(db)) work_->NoteFlush();
}

}  // namespace holdfast
