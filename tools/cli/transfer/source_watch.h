#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "tools/cli/transfer/replica_link.h"
#include "tools/cli/transfer/sentinels.h"
#include "tools/cli/transfer/source_node.h"

namespace holdfast::cli {

// What may fail a source over by itself.
enum class FailoverAgent : uint8_t { kUnknown, kNone, kSentinel, kCluster };

// One look at all the nodes of a source.
struct SourceSurvey {
  std::chrono::steady_clock::time_point began_at;
  Result<SourceNode> primary = Error("not asked yet");
  std::vector<HostPort> names;  // The primary's address here, and as its replicas have it.
  FailoverAgent agent = FailoverAgent::kUnknown;
  std::string doubt;  // Why writes may be going to another node too, or empty.
  // Why the primary may take more writes. Empty if it has refused them since before `primary`.
  std::string writable = "the source has not been asked whether it refuses writes";
  // The Sentinels that watch it, in reach or not, or why that is not known.
  Result<size_t> sentinels = Error("no Sentinel has been heard on the source");
  Status failure;  // The import cannot go on.
};

// Finds the source's primary again and again, on a thread of its own, and leads the link there. It
// learns of nodes from their INFO, and gives the source's password to no others. Any thread may
// call it.
class SourceWatch {
 public:
  // `first` is what the source has just said. Without `sentinel`, it asks one that it has heard,
  // and gives that no password.
  SourceWatch(Remote source, std::optional<Remote> sentinel, const SourceNode& first,
              ReplicaLink& link);

  SourceSurvey latest() const;
  void Heard(const SentinelHello& hello);

 private:
  using Clock = std::chrono::steady_clock;

  void Run(const std::stop_token& stop);
  SourceSurvey Survey();
  // Follows replicas upstream, from the node that was the primary last.
  Result<SourceNode> Climb();
  std::vector<SourceNode> AskOthers(const HostPort& except);
  void Learn(const SourceNode& node);
  bool IsRelated(const SourceNode& node) const;
  void FindAgent(const SourceNode& primary);
  std::string Rivalry(const SourceNode& primary, const std::vector<SourceNode>& others) const;
  void CheckCluster(SourceSurvey& survey);
  std::string Writable(const SourceNode& primary);
  Result<size_t> CountSentinels();
  void Steer(const SourceNode& primary);

  const Remote source_;
  const std::optional<Remote> sentinel_;
  ReplicaLink& link_;
  mutable std::mutex mutex_;
  std::condition_variable_any stopping_;
  SourceSurvey latest_;
  std::optional<SentinelHello> hello_;

  // The thread's own.
  HostPort primary_;
  std::string history_;
  std::set<std::string> histories_;  // All that the source has had.
  std::set<std::string> deposed_;    // Those that a failover has ended.
  std::map<std::string, HostPort> nodes_;
  FailoverAgent agent_;
  std::optional<SlotSet> slots_;
  std::string refusing_;  // The history of the primary, if it refused writes at the last survey.
  std::optional<size_t> sentinel_count_;
  uint64_t link_offset_ = 0;
  Clock::time_point link_moved_at_ = Clock::now();

  std::jthread thread_;
};

}  // namespace holdfast::cli
