#include "node/shard/background_work.h"

#include "base/clock.h"
#include "node/locks/lock_table.h"
#include "node/node.h"
#include "node/script/engine.h"
#include "node/shard/compactor.h"
#include "node/shard/machine.h"
#include "node/shard/shard.h"
#include "node/shard/shard_worker.h"
#include "node/shard/work.h"
#include "node/trouble/trouble.h"

namespace holdfast {
namespace {

constexpr int64_t kSliceNs = 250'000;

}  // namespace

BackgroundWork::BackgroundWork(Shard& shard, ShardWorker& worker) : shard_(shard) {
  shards = ShardSet(worker.index());
  home = &worker;
}

void BackgroundWork::Tick() {
  expiry_due_ = true;
  Wake(*home);
}

void BackgroundWork::Wake(ShardWorker& from) {
  if (!scheduled_.load(std::memory_order_relaxed) && !scheduled_.exchange(true)) {
    from.node().scheduler().Submit(&from, *this);
  }
}

void BackgroundWork::Run(Work& work) {
  Keyspace& keyspace = shard_.keyspace();
  const bool may_expire = work.MayChangeUnasked();
  if (work.node().machine().expiry_hold().ActiveAt(work.now_ms())) expiry_due_ = false;
  work.node().scripts().main().FollowLibraries(work);
  Compactor& compactor = work.node().compactor();
  const int64_t deadline = MonotonicNs() + kSliceNs;
  do {
    const bool snapshot_goes_on = keyspace.snapshotter().Step();
    keyspace.lazy_free().FreeSome();
    expiry_due_ = expiry_due_ && may_expire && keyspace.StepExpiry();
    const bool locks_go_on = may_expire && shard_.locks().Step(work);
    const bool survey_goes_on = work.node().trouble().Step(work, home->index());
    const bool trimming_goes_on = shard_.tracked().Trim(work);
    const bool freeing_goes_on =
        expiry_due_ || keyspace.lazy_free().HasWork() || compactor.Step(work, home->index());
    more_ =
        survey_goes_on || locks_go_on || snapshot_goes_on || trimming_goes_on || freeing_goes_on;
  } while (more_ && MonotonicNs() < deadline);
  work.ServeBlocked();
  rest_ms_ = may_expire ? shard_.locks().MsUntilDue() : std::nullopt;
  if (keyspace.snapshotter().running()) rest_ms_ = 1;
}

void BackgroundWork::Done(ShardWorker& worker) {
  if (more_) {
    // Behind the sockets that are ready, and not in the inbox until then.
    worker.loop().Post([this] { home->node().scheduler().Submit(home, *this); });
    return;
  }
  scheduled_ = false;
  if (rest_ms_) rest_ = worker.loop().After(*rest_ms_, [this] { Wake(*home); });
}

}  // namespace holdfast
