#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "base/result.h"
#include "node/engine/engine.h"

namespace holdfast {

struct Settings;

// The reasons for which this node turns commands away, beyond those in a ticket. Any thread.
class Availability final : private EngineObserver {
 public:
  explicit Availability(Engine& engine);

  // It is misplaced; or it does not lead, hears from no primary, and may not serve reads so.
  bool stale() const {
    return (misplaced_ && !Misplacement().empty()) ||
           (!engine_.leading() && !link_up_ && !serves_stale_);
  }
  // For when it is stale(): why, unless that has ended since the last report.
  Status CheckFresh() const;
  // Whether reads keep behind the writes that it has received. Without a primary those may never
  // commit, so reads are then either stale() or need not be fresh.
  bool awaits_writes() const { return !engine_.leading() && (link_up_ || !serves_stale_); }

  // While a script is overdue, most commands get this error. Ok() ends that.
  void SetBusy(Status error);
  bool busy() const { return busy_.load(std::memory_order_relaxed); }
  Status BusyError() const;

  // A slow script has some of the shards. Requests that need one of those keep out of the inboxes,
  // where they would take other shards out of use too. Stalls are numbered in their order.
  uint64_t BeginStall(const ShardSet& shards);
  void EndStall(uint64_t number);
  // The oldest stall of one of these shards, or 0.
  uint64_t StallOn(const ShardSet& shards) const {
    return stalled_.load(std::memory_order_relaxed) ? FindStall(shards) : 0;
  }

  // Of the group, as last reported.
  int voters() const { return voters_.load(std::memory_order_relaxed); }

 private:
  void StatusChanged(const GroupStatus& status) override;
  // It may have ended since the last report.
  std::string Misplacement() const;
  uint64_t FindStall(const ShardSet& shards) const;

  Engine& engine_;
  std::atomic<int> voters_ = 1;
  std::atomic<bool> link_up_ = false;
  std::atomic<bool> misplaced_ = false;
  std::atomic<bool> serves_stale_;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> stalled_ = false;

  mutable std::mutex mutex_;
  Status busy_error_;
  std::map<uint64_t, ShardSet> stalls_;
  uint64_t last_stall_ = 0;
};

}  // namespace holdfast
