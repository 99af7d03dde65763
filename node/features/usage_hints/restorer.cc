#include "node/features/usage_hints/restorer.h"

#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "node/config/live_settings.h"
#include "node/features/usage_hints/hint_batch.h"
#include "node/features/usage_hints/hint_files.h"
#include "node/features/usage_hints/key_pass.h"
#include "node/features/usage_hints/merge.h"

namespace holdfast {
namespace {

// Returns how many there are.
uint64_t AgeEveryKey(Engine& engine, int64_t age_ms, const std::function<bool()>& wanted) {
  std::atomic<uint64_t> keys = 0;
  const auto age = [&](const Work&, Shard& shard, int, std::span<Entry* const> entries) {
    const Usage& usage = shard.keyspace().turn().usage;
    const uint32_t aged = usage.WithColdness(usage.Coldness(usage.Fresh()), age_ms);
    for (Entry* entry : entries) {
      if (!entry->unreported()) entry->set_usage(aged);
    }
    keys += entries.size();
    return true;
  };
  for (KeyPass pass(engine); !pass.done() && wanted();) pass.Step(age);
  return keys;
}

}  // namespace

UsageRestorer::UsageRestorer(Engine& engine, std::filesystem::path folder)
    : engine_(engine), folder_(std::move(folder)) {
  engine.Observe(*this);
}

// A replica that has begun by itself counts as ready, so a failover must not wait for the rest.
void UsageRestorer::PrepareToLead() {
  if (!restoring_.try_lock()) return;
  restoring_.unlock();
  Restore();
}

void UsageRestorer::Restore() {
  const std::lock_guard lock(restoring_);
  const uint64_t load = load_;
  const auto wanted = [&] { return load_ == load && !stopping_; };
  if (!done() && RanksByUse(engine_.settings().Get()->maxmemory_policy)) {
    const StoredHints stored(folder_);
    const std::optional<int64_t> oldest_ms = stored.age_ms();
    const uint64_t enough = oldest_ms ? AgeEveryKey(engine_, *oldest_ms, wanted) / 2 : 0;
    uint64_t hints = 0;
    const HintVisitor count = [&](int, std::string_view, uint32_t) { ++hints; };
    stored.Read([&](std::string_view batch, int64_t age_ms) {
      if (hints <= enough && !ReadHints(batch, count).ok()) return false;
      return MergeHints(engine_, batch, age_ms, Merge::kReplace).ok() && wanted();
    });
    found_hints_ = hints > enough;
  }
  if (wanted()) restored_load_ = load;
}

}  // namespace holdfast
