#include "node/engine/memory_limit.h"

#include <algorithm>
#include <utility>

#include "node/config/settings.h"
#include "node/engine/compactor.h"
#include "node/engine/engine.h"
#include "node/engine/evictor.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

namespace holdfast {
namespace {

constexpr uint64_t kHeadroomDivisor = 128;
constexpr uint64_t kMostHeadroomPerShard = uint64_t{512} << 10;
constexpr uint64_t kMostPortion = uint64_t{4} << 10;
// Work that crosses the limit unforeseen leaves this much to the next, which has all shards.
constexpr uint64_t kUnforeseenBytes = uint64_t{128} << 10;
// What a smaller write takes beyond the limit is left to the next write, or the next tick.
constexpr uint64_t kBigGrowthBytes = uint64_t{64} << 10;
// The Evictor's steps in a slice of about 0.5 ms, and in one of 0.1 ms.
constexpr int kLongSlice = 32;
constexpr int kShortSlice = 8;

uint64_t Less(uint64_t bytes, uint64_t step) { return bytes - std::min(bytes, step); }

bool Evicts(const Settings& settings) {
  return settings.maxmemory != 0 && settings.maxmemory_policy != EvictionPolicy::kNoEviction;
}

uint64_t Sweep(Evictor& evictor, Work& work, uint64_t bytes, uint64_t steps,
               Evictor::Urgency urgency) {
  uint64_t freed = 0;
  for (; freed < bytes && steps != 0; --steps) {
    const std::optional<uint64_t> more = evictor.Step(work, bytes - freed, urgency);
    if (!more) break;
    freed += *more;
  }
  if (Compactor* compactor = work.engine().compactor(); compactor != nullptr && freed != 0) {
    compactor->NoteEvicted(work.worker(), freed);
  }
  return freed;
}

}  // namespace

MemoryLimit::MemoryLimit(Engine& engine, int shards) : engine_(engine), shares_(shards + 1) {}

MemoryLimit::~MemoryLimit() = default;

void MemoryLimit::Start() { evictor_ = std::make_unique<Evictor>(engine_); }

uint64_t MemoryLimit::used() const {
  uint64_t bytes = 0;
  for (const Share& share : shares_) bytes += share.bytes;
  return bytes;
}

uint64_t MemoryLimit::Headroom(uint64_t limit) const {
  return std::min(limit / kHeadroomDivisor, kMostHeadroomPerShard * engine_.shard_count());
}

uint64_t MemoryLimit::Ceiling(uint64_t limit) const { return std::max(limit, ceiling_.load()); }

uint64_t MemoryLimit::Portion(uint64_t limit) const {
  return std::min(Headroom(limit) / 4, kMostPortion);
}

// At the limit, the verdict on a write must be one for all its shards, and eviction cannot wait for
// the shards that have the coldest keys.
bool MemoryLimit::MustBorrow(const Settings& settings, uint64_t growth, ShardSet& shards) const {
  const uint64_t ceiling = Evicts(settings) ? Ceiling(settings.maxmemory) : settings.maxmemory;
  if (!MayPass(ceiling, growth) || used() + growth <= ceiling) return false;
  if (Evicts(settings)) shards = engine_.all_shards();
  return true;
}

void MemoryLimit::Report(int shard, uint64_t bytes) {
  constexpr uint64_t kSlackBytes = uint64_t{64} << 10;
  Share& share = shares_[shard];
  share.bytes = bytes;
  if (bytes <= share.bound && share.bound <= bytes + 2 * kSlackBytes) return;
  bound_.fetch_add(bytes + kSlackBytes - share.bound, std::memory_order_relaxed);
  share.bound = bytes + kSlackBytes;
}

void MemoryLimit::ReportHeld(Work& work) {
  for (const int shard : work.held()) engine_.shard(shard).ReportMemory();
}

void MemoryLimit::RecountBuffers() {
  engine_.worker(0).loop().Post([this] { CountBuffers(); });
}

void MemoryLimit::CountBuffers() {
  const Settings& settings = *engine_.worker(0).settings();
  const bool counted = settings.maxmemory != 0 && ClientMemoryLimit(settings) == 0;
  Report(engine_.shard_count(), counted ? buffers() : 0);
}

void MemoryLimit::LimitChanges() {
  full_ = false;
  EndCatchingUp();
}

void MemoryLimit::Review() {
  CountBuffers();
  const uint64_t now = used();
  peak_ = std::max(peak(), now);
  ShardWorker& worker = engine_.worker(0);
  const Settings& settings = *worker.settings();
  const uint64_t limit = settings.maxmemory;
  if (!Evicts(settings) || !engine_.leading() || now < Mark(limit) - Headroom(limit)) {
    if (full_ || catching_up()) LimitChanges();
  } else if (now <= limit) {
    LowerCeiling(limit);
  } else if (loans_ == 0) {
    EvictOnLoan(worker);
  }
}

uint64_t MemoryLimit::EvictAhead(Work& work, uint64_t bytes, int steps) {
  return Sweep(*evictor_, work, bytes, steps, Evictor::Urgency::kAhead);
}

uint64_t MemoryLimit::EvictNow(Work& work, uint64_t bytes, uint64_t steps) {
  if (!full_) full_ = true;
  evictor_->Review(work);
  const uint64_t freed = Sweep(*evictor_, work, bytes, steps, Evictor::Urgency::kNow);
  if (freed < bytes) evictor_->Review(work);
  return freed;
}

// Only writes wait for compaction, since they are what could outrun it. What they have added is
// what they evicted themselves, and the growth that their turns have left to others.
void MemoryLimit::KeepCompactionUp(Work& work, uint64_t freed) {
  uint64_t& added = shares_[*work.held().begin()].added;
  added += freed;
  if (added < Compactor::kPortionBytes || engine_.compactor() == nullptr) return;
  engine_.compactor()->KeepUp(work, std::exchange(added, 0));
}

Status MemoryLimit::MakeRoom(Work& work) {
  const Settings& settings = work.settings();
  const uint64_t limit = settings.maxmemory;
  const uint64_t mark = Mark(limit);
  int64_t unreported = 0;
  for (const int shard : work.held()) unreported += engine_.shard(shard).unreported_memory();
  if (!MayPass(mark, unreported)) return Ok();
  const uint64_t now = used() + unreported;
  if (!Evicts(settings)) return now <= limit ? Ok() : OutOfMemoryError();
  if (now > Ceiling(limit)) return MakeRoomOverCeiling(work, now);
  if (!full_ || work.held().empty()) return Ok();

  uint64_t freed = 0;
  // A turn evicts about what it adds, so that none grows long.
  if (now > mark && unreported >= 0 && !catching_up() && work.MayChangeUnasked()) {
    const uint64_t bytes = std::min<uint64_t>(unreported, now - mark) + Portion(limit);
    freed = EvictAhead(work, bytes, kShortSlice);
  }
  KeepCompactionUp(work, freed);
  return Ok();
}

Status MemoryLimit::MakeRoomOverCeiling(Work& work, uint64_t now) {
  const uint64_t limit = work.settings().maxmemory;
  const uint64_t ceiling = Ceiling(limit);
  const uint64_t excess = Less(now, ceiling);
  if (work.held().size() != engine_.shard_count() && excess <= kUnforeseenBytes) return Ok();
  if (work.held().empty() || !work.DeletesKeys()) return OutOfMemoryError();

  // A ceiling never rises, however long that takes to uphold, or memory would have no bound.
  const bool may_put_off = ceiling == limit;
  const uint64_t freed =
      EvictNow(work, excess + Portion(limit), may_put_off ? kLongSlice : UINT64_MAX);
  KeepCompactionUp(work, freed);
  if (freed >= excess) return Ok();
  if (!may_put_off || evictor_->exhausted()) return OutOfMemoryError();
  ReportHeld(work);
  BeginCatchingUp(limit);
  evictor_->WakeShards(work.worker());
  return Ok();
}

void MemoryLimit::EvictAfter(Work& work, int64_t change) {
  if (!Evicts(work.settings())) return;
  const uint64_t growth = std::max<int64_t>(change, 0);
  // Huge writes wait for the background instead, which compacts as it evicts.
  if (full_ && growth < kHugeWriteBytes) {
    uint64_t& added = shares_[*work.held().begin()].added;
    added = std::max<int64_t>(static_cast<int64_t>(added) + change, 0);
  }
  const uint64_t limit = work.settings().maxmemory;
  const uint64_t halfway = limit - Headroom(limit) / 2;
  if (growth == 0 || !MayPass(halfway, 0) || !work.MayChangeUnasked()) return;
  const uint64_t now = used();
  if (now > limit && growth >= kBigGrowthBytes && !catching_up()) {
    if (growth >= kHugeWriteBytes) BeginCatchingUp(limit);
    EvictOnLoan(work.worker());
  } else if (now > halfway && full_) {
    evictor_->WakeShards(work.worker());
  }
}

void MemoryLimit::EvictOnLoan(ShardWorker& from) {
  ++loans_;
  engine_.scheduler().Submit(&from, Job::Kind::kBorrow, engine_.all_shards(), [this](Work& all) {
    --loans_;
    if (!Evicts(all.settings()) || !all.MayChangeUnasked()) return;
    const uint64_t limit = all.settings().maxmemory;
    if (const uint64_t now = used(); now > limit) {
      EvictNow(all, now - limit + Portion(limit), kLongSlice);
      ReportHeld(all);
      if (used() > limit && !evictor_->exhausted()) BeginCatchingUp(limit);
      evictor_->WakeShards(all.worker());
    }
    LowerCeiling(limit);
  });
}

bool MemoryLimit::Step(Work& work) {
  if (!full_ || !Evicts(work.settings()) || !work.MayChangeUnasked()) return false;
  const uint64_t limit = work.settings().maxmemory;
  evictor_->Review(work);
  ReportHeld(work);
  if (const uint64_t excess = Less(used(), Mark(limit)); excess != 0) {
    const uint64_t bytes = excess / engine_.shard_count() + 1 + Portion(limit);
    EvictAhead(work, bytes, kShortSlice);
    ReportHeld(work);
  }
  LowerCeiling(limit);
  if (used() <= Mark(limit)) return false;
  if (evictor_->CanGoOn(*work.held().begin())) return true;
  evictor_->WakeShards(work.worker());
  return false;
}

void MemoryLimit::BeginCatchingUp(uint64_t limit) {
  uint64_t none = 0;
  ceiling_.compare_exchange_strong(none, used() + Headroom(limit));
}

void MemoryLimit::LowerCeiling(uint64_t limit) {
  // Read first, so that the growth which raised it is among what is used.
  uint64_t ceiling = ceiling_;
  if (ceiling == 0) return;
  const uint64_t now = used();
  if (now <= limit || evictor_->exhausted()) return EndCatchingUp();
  ceiling_.compare_exchange_strong(ceiling, std::min(ceiling, now + Headroom(limit)));
}

void MemoryLimit::EndCatchingUp() {
  if (ceiling_.exchange(0) != 0) engine_.NoteProgress();
}

}  // namespace holdfast
