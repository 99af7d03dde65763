#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <utility>

#include "node/command/stats.h"
#include "node/engine/engine_observer.h"
#include "node/engine/shard_figures.h"

namespace holdfast {

class Dispatcher;
class Engine;
struct Command;

// The counters of the workers and the shards taken together, and their recent rates. Any thread.
class Traffic final : public EngineObserver {
 public:
  struct Rates {
    double commands = 0;
    double input_bytes = 0;
    double output_bytes = 0;
  };

  explicit Traffic(Dispatcher& dispatcher);

  // Random for each start of the server.
  const std::string& run_id() const { return run_id_; }
  int64_t uptime_seconds() const;
  uint64_t Total(Counter counter) const;
  uint64_t Total(Relaxed<uint64_t> ShardFigures::*counter) const;
  uint64_t TotalCommands() const;
  void AddLatenciesTo(LatencyHistogram& total, const Command& command) const;
  // For each second, over the last one or so.
  Rates RecentRates() const;

  void Reset();

 private:
  void Tick() override;

  Dispatcher& dispatcher_;
  Engine& engine_;
  std::string run_id_;
  int64_t started_ms_;
  mutable std::mutex mutex_;
  std::deque<std::pair<int64_t, Rates>> totals_;  // By monotonic time.
};

}  // namespace holdfast
