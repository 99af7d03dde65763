#include "node/shard/compactor.h"

#include <algorithm>

#include "node/client/client_registry.h"
#include "node/config/settings.h"
#include "node/node.h"
#include "node/shard/shard.h"
#include "node/shard/shard_worker.h"
#include "node/shard/work.h"

namespace holdfast {
namespace {

constexpr uint64_t kLeastAllowance = uint64_t{4} << 20;
// What a process takes that wastes nothing.
constexpr uint64_t kBaseBytes = uint64_t{48} << 20;

}  // namespace

uint64_t Compactor::Allowance(ShardWorker& from) const {
  const uint64_t limit = from.settings()->maxmemory;
  const uint64_t share = node_.memory().used() / 4;
  return std::max(kLeastAllowance, limit == 0 ? share : std::min(share, limit / 20));
}

uint64_t Compactor::Waste() const {
  const uint64_t resident = ResidentBytes();
  return resident - std::min(resident, node_.memory().used() + node_.clients().memory());
}

void Compactor::Look(ShardWorker& from) {
  const uint64_t used = node_.memory().used();
  if (evicted_since_look_.exchange(0) == 0 && used_at_look_ == used) return;
  const uint64_t waste = Waste();
  const std::lock_guard lock(mutex_);
  HeedLimit(from.settings()->maxmemory, waste);
  if (phase_ != Phase::kResting) return;
  used_at_look_ = used;
  least_waste_ = std::min(least_waste_, waste);
  if (waste < least_waste_ + Allowance(from) / 2) return;
  for_round_.emplace();
  Begin(from, Phase::kFreeing);
  if (node_.shard_count() == 1) return;
  for (const int index : node_.all_shards()) {
    ShardWorker& worker = node_.worker(index);
    worker.loop().Post([this, &worker] { KeepCollecting(worker); });
  }
}

// Both cost speed. A huge page is resident as a whole, and the kernel makes one of any 2 MB of
// which a part is in use.
void Compactor::HeedLimit(uint64_t limit, uint64_t waste) {
  const bool pressed = limit != 0 && waste > limit / 10 + kBaseBytes;
  if (pressed != for_limit_.has_value()) pressed ? (void)for_limit_.emplace() : for_limit_.reset();
  const bool pause =
      pressed || (huge_pages_paused_ && limit != 0 && node_.memory().used() > limit / 2);
  if (pause != std::exchange(huge_pages_paused_, pause)) PauseHugePages(pause);
}

void Compactor::Begin(ShardWorker& from, Phase phase) {
  phase_ = phase;
  parts_left_ = node_.shard_count();
  for (const int index : node_.all_shards()) {
    if (phase == Phase::kFreeing || phase == Phase::kMoving) {
      passes_[index].due = true;
      node_.shard(index).chores().Wake(from);
    } else {
      ShardWorker& worker = node_.worker(index);
      worker.loop().Post([this, &worker] { Survey(worker); });
    }
  }
}

// A key may be in any worker's heap. What other threads free there would otherwise pile up, and
// stall the survey. A big heap takes longer to go over, and so gets longer rests.
void Compactor::KeepCollecting(ShardWorker& worker) {
  constexpr uint64_t kBytesPerRestMs = uint64_t{256} << 20;
  if (phase_ == Phase::kResting) return;
  CollectPages();
  const uint64_t rest_ms = 1 + node_.memory().used() / node_.shard_count() / kBytesPerRestMs;
  passes_[worker.index()].next_collection =
      worker.loop().After(static_cast<int64_t>(rest_ms), [this, &worker] { KeepCollecting(worker); });
}

void Compactor::Survey(ShardWorker& worker) {
  for (const std::span<const char> page : SurplusPages()) {
    if (phase_ == Phase::kSurveying) pages_.Add(page.data(), page.size());
    if (pages_.Has(page.data())) surplus_ += page.size();
  }
  EndPart(worker);
}

void Compactor::EndPart(ShardWorker& from) {
  if (--parts_left_ != 0) return;
  const std::lock_guard lock(mutex_);
  const uint64_t surplus = surplus_.exchange(0);
  if (phase_ == Phase::kFreeing) return Begin(from, Phase::kSurveying);
  if (phase_ == Phase::kMoving) return Begin(from, Phase::kChecking);
  if (phase_ == Phase::kSurveying && surplus >= stuck_ + Allowance(from)) {
    return Begin(from, Phase::kMoving);
  }
  stuck_ = phase_ == Phase::kChecking ? surplus : std::min(stuck_, surplus);
  pages_.Clear();
  for_round_.reset();
  least_waste_ = Waste();
  phase_ = Phase::kResting;
}

bool Compactor::Step(Work& work, int shard) {
  Pass& pass = passes_[shard];
  if (!pass.due) return false;
  Keyspace& keyspace = node_.shard(shard).keyspace();
  if (const std::span<const int> databases = keyspace.databases_in_use();
      phase_ == Phase::kMoving && pass.database < databases.size()) {
    pass.cursor = keyspace.Vacate(databases[pass.database], pass.cursor, pages_);
    if (pass.cursor == 0) ++pass.database;
    return true;
  }
  pass.database = pass.cursor = 0;
  pass.due = false;
  EndPart(work.worker());
  return false;
}

// Under load the chores get too few turns, so a pass is made to end within the eviction of half the
// allowance.
void Compactor::KeepUp(Work& work, uint64_t bytes) {
  const uint64_t stretch = Allowance(work.worker()) / 2;
  if ((evicted_since_look_ += bytes) >= stretch / 4) Look(work.worker());
  for (const int shard : work.held()) {
    if (!passes_[shard].due) continue;
    uint64_t steps = node_.shard(shard).keyspace().StepsToVacate() * bytes / stretch;
    while (Step(work, shard) && steps-- != 0) {
    }
  }
}

}  // namespace holdfast
