#include "node/features/diagnostics/requests/traffic.h"

#include <fmt/core.h>

#include <random>

#include "base/clock.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"

namespace holdfast {

Traffic::Traffic(Dispatcher& dispatcher)
    : dispatcher_(dispatcher), engine_(dispatcher.engine()), started_ms_(MonotonicMs()) {
  for (std::random_device device; run_id_.size() < 40;) run_id_ += fmt::format("{:08x}", device());
}

int64_t Traffic::uptime_seconds() const { return (MonotonicMs() - started_ms_) / 1000; }

uint64_t Traffic::Total(Counter counter) const {
  uint64_t total = 0;
  for (const int index : engine_.all_shards())
    total += dispatcher_.of_worker(index).stats.Get(counter);
  return total;
}

uint64_t Traffic::Total(Relaxed<uint64_t> ShardFigures::*counter) const {
  uint64_t total = 0;
  for (const int index : engine_.all_shards()) total += engine_.shard(index).figures().*counter;
  return total;
}

uint64_t Traffic::TotalCommands() const {
  uint64_t total = 0;
  for (const int index : engine_.all_shards()) {
    Stats& stats = dispatcher_.of_worker(index).stats;
    for (const Command& command : dispatcher_.commands().all())
      total += stats.command(command.id).calls;
  }
  return total;
}

void Traffic::AddLatenciesTo(LatencyHistogram& total, const Command& command) const {
  for (const int index : engine_.all_shards()) {
    dispatcher_.of_worker(index).stats.command(command.id).AddLatenciesTo(total);
  }
}

void Traffic::Tick() {
  constexpr int64_t kEveryMs = 250;
  constexpr size_t kKept = 5;
  const int64_t now = MonotonicMs();
  const std::lock_guard lock(mutex_);
  if (!totals_.empty() && now - totals_.back().first < kEveryMs) return;
  totals_.emplace_back(now, Rates{static_cast<double>(TotalCommands()),
                                  static_cast<double>(Total(Counter::kInputBytes)),
                                  static_cast<double>(Total(Counter::kOutputBytes))});
  if (totals_.size() > kKept) totals_.pop_front();
}

Traffic::Rates Traffic::RecentRates() const {
  const std::lock_guard lock(mutex_);
  if (totals_.size() < 2) return {};
  const auto& [then, first] = totals_.front();
  const auto& [now, last] = totals_.back();
  const double seconds = static_cast<double>(now - then) / 1000;
  return {(last.commands - first.commands) / seconds,
          (last.input_bytes - first.input_bytes) / seconds,
          (last.output_bytes - first.output_bytes) / seconds};
}

void Traffic::Reset() {
  const std::lock_guard lock(mutex_);
  for (const int index : engine_.all_shards()) {
    dispatcher_.of_worker(index).stats.Reset();
    engine_.shard(index).keyspace().lazy_free().ResetFreed();
    ShardFigures& figures = engine_.shard(index).figures();
    figures.expired_keys = 0;
    figures.expired_parts = 0;
    figures.evicted_keys = 0;
  }
  totals_.clear();
}

}  // namespace holdfast
