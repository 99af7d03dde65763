#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/relaxed.h"
#include "node/command/latency_histogram.h"

namespace holdfast {

enum class Counter : uint8_t {
  kConnections,
  kRejectedConnections,
  kInputBytes,
  kOutputBytes,
  kReads,
  kWrites,
  kHits,
  kMisses,
  kEvictedClients,
  kErrorReplies,
  kInputLimitCloses,
  kOutputLimitCloses,
  kCount,
};

class CommandStats {
 public:
  // One call was timed, and stands for `weight` of them. `tracked` is `latency-tracking`.
  void AddTime(uint64_t call_ns, uint64_t weight, bool tracked);
  void AddLatenciesTo(LatencyHistogram& total) const;
  void Reset();

  Relaxed<uint64_t> calls;
  Relaxed<uint64_t> ns;
  Relaxed<uint64_t> rejected;  // Before it ran.
  Relaxed<uint64_t> failed;

 private:
  // Made by the first call, since most commands are never used.
  std::unique_ptr<LatencyHistogram> latencies_;
  std::atomic<bool> has_latencies_ = false;
};

struct BufferSizes {
  void RaiseTo(BufferSizes other);

  size_t input = 0;
  size_t output = 0;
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
  // The buffers that one of its clients has now. For each second.
  void NoteBuffers(BufferSizes sizes);
  // The largest of the last 8 seconds.
  BufferSizes RecentBuffers() const;
  void Reset();

 private:
  std::array<Relaxed<uint64_t>, static_cast<size_t>(Counter::kCount)> counters_;
  std::vector<CommandStats> commands_;
  mutable std::mutex mutex_;                                // Guards the rest.
  std::array<std::pair<int64_t, BufferSizes>, 8> buffers_;  // With their monotonic seconds.
  std::map<std::string, uint64_t, std::less<>> errors_;
};

}  // namespace holdfast
