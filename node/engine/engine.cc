#include "node/engine/engine.h"

#include "base/random.h"
#include "node/config/live_settings.h"
#include "node/config/settings.h"
#include "node/engine/compactor.h"
#include "node/engine/runtime.h"
#include "node/engine/session.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

namespace holdfast {

Engine::Engine(LiveSettings& settings, Runtime& runtime, uint64_t seed)
    : settings_(settings), runtime_(runtime), memory_(*this, settings.Get()->threads) {
  const std::shared_ptr<const Settings> first = settings.Get();
  INVARIANT(first->threads >= 1 && first->threads <= kMaxShards);
  shard_reciprocal_ = UINT32_MAX / first->threads + 1;
  Random seeds(seed);
  std::vector<ShardWorker*> workers;
  for (int i = 0; i < first->threads; ++i) {
    workers.push_back(
        workers_.emplace_back(std::make_unique<ShardWorker>(*this, i, seeds.Next())).get());
    shards_.push_back(
        std::make_unique<Shard>(*workers.back(), first->databases, seeds.Next(), fence_counter_));
  }
  scheduler_ = std::make_unique<Scheduler>(runtime, std::move(workers));
  memory_.Start();

  settings.BeforeChange([this](const Settings& former, const Settings& changed, auto) {
    if (changed.maxmemory != former.maxmemory) memory_.LimitChanges();
    return Ok();
  });
  settings.AfterChange([this](const Settings&, const Settings&) {
    worker(0).loop().Post([this] { memory_.Review(); });
  });
}

Engine::~Engine() = default;

bool Engine::Owns(const Key& key) const {
  return owned_slots_ == nullptr || owned_slots_->Has(key.slot());
}

void Engine::NoteProgress() {
  ++progress_;
  for (const auto& worker : workers_) worker->NoteProgress();
}

void Engine::ServePutOffWaiters(ShardWorker& from) {
  if (serving_put_off_.exchange(true)) return;
  scheduler_->Submit(&from, Job::Kind::kBorrow, all_shards(), [this](Work& work) {
    serving_put_off_ = false;
    if (!work.ticket().paused) BlockedTable::ServePutOff(work);
  });
}

void Engine::Tick() {
  admission_.EndClientPauseIfDue(runtime_.MonotonicMs());
  memory_.Review();
  if (compactor_ != nullptr) compactor_->Look(worker(0));
  for (EngineObserver* observer : observers_) observer->Tick();
}

void Engine::Fail(const Status& why) {
  failed_ = true;
  for (EngineObserver* observer : observers_) observer->Failed(why);
}

void Engine::RunAndWait(Job::Kind kind, const ShardSet& shards, std::function<void(Work&)> run) {
  Countdown done(runtime_, 1);
  scheduler_->Submit(nullptr, kind, shards, std::move(run), [&done] { done.Done(); });
  done.Wait();
}

void Engine::VisitSessions(const std::function<void(Session&)>& visit) {
  Countdown visited(runtime_, shard_count());
  for (const auto& worker : workers_) {
    worker->loop().Post([&worker, &visit, &visited] {
      worker->ForEachSession(visit);
      visited.Done();
    });
  }
  visited.Wait();
}

}  // namespace holdfast
