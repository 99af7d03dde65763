#include "node/engine/background_work.h"

#include "node/engine/compactor.h"
#include "node/engine/engine.h"
#include "node/engine/runtime.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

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
  if (woken_) return;
  woken_ = true;
  if (!scheduled_.exchange(true)) from.engine().scheduler().Submit(&from, *this);
}

void BackgroundWork::Run(Work& work) {
  woken_ = false;
  Runtime& runtime = work.engine().runtime();
  Compactor* compactor = work.engine().compactor();
  Keyspace& keyspace = shard_.keyspace();
  if (work.now_ms() < work.engine().expiry_put_off_ms()) expiry_due_ = false;
  const bool may_expire = work.MayChangeUnasked();
  const int64_t deadline = runtime.MonotonicNs() + kSliceNs;
  do {
    more_ = keyspace.snapshotter().Step();
    keyspace.lazy_free().FreeSome();
    expiry_due_ = expiry_due_ && may_expire && keyspace.StepExpiry();
    more_ |= work.engine().memory().Step(work);
    more_ |= expiry_due_ || keyspace.lazy_free().HasWork() ||
             (compactor != nullptr && compactor->Step(work, home->index()));
    for (ShardExtension* extension : shard_.extensions()) more_ |= extension->Step(work);
  } while (more_ && runtime.MonotonicNs() < deadline);
  work.ServeBlocked();

  rest_ms_.reset();
  if (keyspace.snapshotter().running()) rest_ms_ = 1;
  for (const ShardExtension* extension : shard_.extensions()) {
    if (const auto due = extension->MsUntilDue(work))
      rest_ms_ = std::min(*due, rest_ms_.value_or(*due));
  }
}

void BackgroundWork::Done(ShardWorker& worker) {
  if (!more_) scheduled_ = false;
  // The turn may have been past looking for the work that it was woken for.
  if (more_ || (woken_ && !scheduled_.exchange(true))) {
    // Behind the sockets that are ready, and not in the inbox until then.
    worker.loop().Post([this] { home->engine().scheduler().Submit(home, *this); });
    return;
  }
  if (rest_ms_) rest_ = worker.loop().After(*rest_ms_, [this] { Wake(*home); });
}

}  // namespace holdfast
