#include "node/engine/replayer.h"

#include "node/engine/engine.h"
#include "node/engine/runtime.h"
#include "node/engine/shard.h"
#include "node/engine/work.h"
#include "storage/keyspace/replay.h"

namespace holdfast {
namespace {

constexpr size_t kMaxQueuedBytes = size_t{8} << 20;
// Counted for each queued job, which bounds their number too.
constexpr size_t kJobBytes = 4096;
// Fewer bytes of effects than it takes to make what one step of LazyFree frees.
constexpr size_t kBytesPerFreeStep = 4096;

}  // namespace

Status Replayer::Apply(std::string effects) {
  // A chunk of a snapshot comes from one shard, and the others need not read it.
  ShardSet shards;
  const auto note_shards = [&](const Effect& effect) {
    effect.OnEveryShard() ? shards.Add(engine_.all_shards())
                          : shards.Add(engine_.ShardOfSlot(effect.slot));
  };
  TRY(const ReplayOrder order, SurveyEffects(effects, note_shards));
  const bool all_at_once = order == ReplayOrder::kAllShardsAtOnce;
  if (all_at_once || shards.empty()) shards = engine_.all_shards();

  const size_t bytes = effects.size() + kJobBytes;
  {
    std::unique_lock lock(mutex_);
    engine_.runtime().WaitUntil(applied_, lock, [&] { return queued_bytes_ < kMaxQueuedBytes; });
    TRY(error_);
    queued_bytes_ += bytes;
  }
  engine_.scheduler().Submit(
      nullptr, all_at_once ? Job::Kind::kBorrow : Job::Kind::kScatter, shards,
      [this, all_at_once, effects = std::move(effects)](Work& work) {
        Replay(work, effects, all_at_once);
      },
      [this, bytes] {
        const std::lock_guard lock(mutex_);
        queued_bytes_ -= bytes;
        applied_.notify_all();
      });
  return Ok();
}

void Replayer::Replay(Work& work, std::string_view effects, bool all_at_once) {
  work.SetReplaying(true);
  Status status = ReplayEffects(effects, work.Keyspaces(), [&](uint16_t slot) {
    const int shard = engine_.ShardOfSlot(slot);
    return work.held().Has(shard) ? &engine_.shard(shard).keyspace() : nullptr;
  });
  // Background work gets too few turns to free a flushed database as fast as a log refills it.
  for (const int shard : work.held()) {
    LazyFree& dropped = engine_.shard(shard).keyspace().lazy_free();
    size_t steps = effects.size() / kBytesPerFreeStep / engine_.shard_count();
    for (; steps != 0 && dropped.HasWork(); --steps) dropped.FreeSome();
  }
  work.SetReplaying(false);
  for (EngineObserver* observer : engine_.observers()) {
    if (const Status fit = observer->Replayed(work, all_at_once); !fit.ok()) engine_.Fail(fit);
  }
  if (!work.ticket().loading) work.ServeBlocked();
  if (status.ok()) return;
  const std::lock_guard lock(mutex_);
  if (error_.ok()) error_ = std::move(status);
}

Status Replayer::Drain() {
  std::unique_lock lock(mutex_);
  engine_.runtime().WaitUntil(applied_, lock, [&] { return queued_bytes_ == 0; });
  return error_;
}

void Replayer::Restart() {
  static_cast<void>(Drain());
  const std::lock_guard lock(mutex_);
  error_ = Ok();
}

}  // namespace holdfast
