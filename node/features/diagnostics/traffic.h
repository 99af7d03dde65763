#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>

#include "node/command/stats.h"

namespace holdfast {

class Node;
struct Command;

// The workers' statistics taken together, and their recent rates. Any thread.
class Traffic {
 public:
  struct Rates {
    double commands = 0;
    double input_bytes = 0;
    double output_bytes = 0;
  };

  explicit Traffic(Node& node);

  // Random for each start of the server.
  const std::string& run_id() const { return run_id_; }
  int64_t uptime_seconds() const;
  uint64_t Total(Counter counter) const;
  uint64_t TotalCommands() const;
  void AddLatenciesTo(LatencyHistogram& total, const Command& command) const;
  // For each second, over the last one or so.
  Rates RecentRates() const;

  // On worker 0, every tick.
  void Sample();
  void Reset();

 private:
  Node& node_;
  std::string run_id_;
  int64_t started_ms_;
  mutable std::mutex mutex_;
  std::deque<std::pair<int64_t, Rates>> totals_;  // By monotonic time.
};

}  // namespace holdfast
