#include "node/features/persistence/saver.h"

#include "base/clock.h"
#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/features/group_handle.h"

namespace holdfast {

Saver::Saver(Engine& engine, GroupHandle& group)
    : engine_(engine),
      group_(group),
      started_unix_s_(UnixMs() / 1000),
      last_try_ms_(MonotonicMs()) {
  engine.Observe(*this);
}

void Saver::Save(std::function<void(Status)> done) {
  ++pending_;
  group_->TakeSnapshot([this, done = std::move(done)](Status status) {
    last_try_ms_ = MonotonicMs();
    failed_ = !status.ok();
    --pending_;
    if (done) done(std::move(status));
  });
}

bool Saver::snapshot_running() const { return group_->status().snapshot_running; }

uint64_t Saver::unsaved_changes() const {
  uint64_t changes = 0;
  for (const int shard : engine_.all_shards())
    changes += engine_.shard(shard).figures().changes_since_snapshot;
  return changes;
}

int64_t Saver::last_save_unix_s() const {
  return std::max(started_unix_s_, group_->status().last_snapshot_unix_s);
}

void Saver::Tick() {
  constexpr int64_t kRetrySeconds = 5;
  const std::vector<SaveRule>& rules = engine_.worker(0).settings()->save;
  if (rules.empty() || saving() || engine_.loading()) return;
  const int64_t seconds = (MonotonicMs() - last_try_ms_) / 1000;
  const auto changes = static_cast<int64_t>(unsaved_changes());
  bool due = failed_ && seconds >= kRetrySeconds;
  for (const SaveRule& rule : rules)
    due = due || (seconds >= rule.seconds && changes >= rule.changes);
  if (due) Save(nullptr);
}

}  // namespace holdfast
