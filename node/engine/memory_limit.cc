#include "node/engine/memory_limit.h"

#include <algorithm>

#include "node/config/settings.h"
#include "node/engine/compactor.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "storage/keyspace/eviction.h"

namespace holdfast {
namespace {

// One eviction frees at most this much beyond what was added since the last.
constexpr uint64_t kStepBytes = uint64_t{128} << 10;

uint64_t Less(uint64_t bytes, uint64_t step) { return bytes - std::min(bytes, step); }

}  // namespace

uint64_t MemoryLimit::used() const {
  uint64_t bytes = 0;
  for (const Share& share : shares_) bytes += share.bytes;
  return bytes;
}

// Near the limit, the verdict on a write must be one for all its shards, and eviction has to choose
// among the keys of the whole node.
bool MemoryLimit::MustBorrow(const Settings& settings, uint64_t growth, ShardSet& shards) const {
  if (!MayPass(settings.maxmemory, growth) || used() + growth <= settings.maxmemory) return false;
  if (settings.maxmemory_policy != EvictionPolicy::kNoEviction) shards = engine_.all_shards();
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

void MemoryLimit::RecountBuffers() {
  engine_.worker(0).loop().Post([this] { CountBuffers(); });
}

void MemoryLimit::CountBuffers() {
  const Settings& settings = *engine_.worker(0).settings();
  const bool counted = settings.maxmemory != 0 && ClientMemoryLimit(settings) == 0;
  Report(engine_.shard_count(), counted ? buffers() : 0);
}

void MemoryLimit::Review() {
  CountBuffers();
  peak_ = std::max(peak(), used());
  EvictInBackground();
}

bool MemoryLimit::MustEvict(const Settings& settings) const {
  return settings.maxmemory != 0 && settings.maxmemory_policy != EvictionPolicy::kNoEviction &&
         used() > settings.maxmemory;
}

void MemoryLimit::EvictInBackground() {
  ShardWorker& worker = engine_.worker(0);
  if (!MustEvict(*worker.settings()) || !engine_.leading() || evicting_.exchange(true)) return;
  const auto evicted = std::make_shared<bool>(false);
  engine_.scheduler().Submit(
      &worker, Job::Kind::kBorrow, engine_.all_shards(),
      [evicted](Work& work) { *evicted = work.MayChangeUnasked() && work.MayGrow().ok(); },
      [this, &worker, evicted] {
        evicting_ = false;
        if (*evicted) worker.loop().Post([this] { EvictInBackground(); });
      });
}

void MemoryLimit::EvictAfter(Work& work) {
  if (!MustEvict(work.settings()) || !work.MayChangeUnasked()) return;
  engine_.scheduler().Submit(&work.worker(), Job::Kind::kBorrow, engine_.all_shards(),
                             [](Work& all) {
                               if (all.MayChangeUnasked()) static_cast<void>(all.MayGrow());
                             });
}

Status MemoryLimit::MakeRoom(Work& work) {
  const Settings& settings = work.settings();
  const uint64_t limit = settings.maxmemory;
  uint64_t unreported = 0;
  for (const int shard : work.held()) unreported += engine_.shard(shard).unreported_memory();
  if (!MayPass(limit, unreported)) return Ok();
  uint64_t now = used() + unreported;
  if (now <= limit) return Ok();

  const bool evicts = settings.maxmemory_policy != EvictionPolicy::kNoEviction;
  // Work that crossed the limit unforeseen leaves a small excess to the next, which has all shards.
  const bool has_all = work.held().size() == engine_.shard_count();
  if (evicts && !has_all && now - limit <= kStepBytes) return Ok();

  if (evicts && !work.held().empty() && work.DeletesKeys()) {
    // Going a little under the limit spreads the cost of the loan over many writes.
    const uint64_t target = std::max(Less(limit, std::min(limit / 256, kStepBytes)),
                                     Less(std::min(level_.load(), now), kStepBytes));
    const uint64_t freed = EvictKeys(work.Keyspaces(), settings.maxmemory_policy,
                                     settings.maxmemory_samples, now - target);
    if (Compactor* compactor = engine_.compactor()) compactor->KeepUp(work, freed);
    level_ = now = Less(now, freed);
    if (now <= std::max(limit, target)) return Ok();
  }
  return OutOfMemoryError();
}

}  // namespace holdfast
