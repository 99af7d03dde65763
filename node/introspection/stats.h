#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "node/relaxed.h"

namespace holdfast {

enum class Counter : uint8_t {
  kConnections,
  kRejectedConnections,
  kInputBytes,
  kOutputBytes,
  kHits,
  kMisses,
  kExpiredKeys,
  kExpiredParts,
  kEvictedKeys,
  kEvictedClients,
  kErrorReplies,
  kInputLimitCloses,
  kOutputLimitCloses,
  kLockGrants,
  kLockWaits,
  kLockLapses,
  kLockBreaks,
  kLockRetries,
  kGuardRefusals,
  kCount,
};

struct CommandStats {
  static constexpr size_t kBuckets = 24;

  // One call was timed, and stands for `weight` of them.
  void AddTime(uint64_t call_ns, uint64_t weight);

  // Bucket i has the calls that took up to 2^i microseconds, and the last has all longer ones too.
  std::array<Relaxed<uint64_t>, kBuckets> histogram;
  Relaxed<uint64_t> calls;
  Relaxed<uint64_t> ns;
  Relaxed<uint64_t> rejected;  // Before it ran.
  Relaxed<uint64_t> failed;
};

// What one worker has done. Its own thread counts, and any thread may read or reset.
class Stats {
 public:
  explicit Stats(size_t commands) : commands_(commands) {}

  void Add(Counter counter, uint64_t step = 1) { counters_[static_cast<size_t>(counter)] += step; }
  uint64_t Get(Counter counter) const { return counters_[static_cast<size_t>(counter)]; }
  CommandStats& command(uint32_t id) { return commands_[id]; }
  // Counts an error reply under its code.
  void AddError(std::string_view message);
  void AddErrorsTo(std::map<std::string, uint64_t>& totals) const;
  void Reset();

 private:
  std::array<Relaxed<uint64_t>, static_cast<size_t>(Counter::kCount)> counters_;
  std::vector<CommandStats> commands_;
  mutable std::mutex errors_mutex_;
  std::map<std::string, uint64_t, std::less<>> errors_;
};

}  // namespace holdfast
