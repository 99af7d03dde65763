#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace holdfast {

class Call;

// A call that was timed.
struct Measured {
  // A command whose keys lay on several shards runs as a share for each key. Those are measured
  // only while every call is. The whole always follows, with no shard and the sum of their times.
  enum class Extent : uint8_t { kOrdinary, kShare, kSumOfShares };

  int64_t ns = 0;
  size_t reply_bytes = 0;  // Zero for a sum.
  Extent extent = Extent::kOrdinary;
  uint64_t weight = 1;  // How many calls it stands for, since not all are timed.
};

// Sees what runs, on the thread that runs it. Reading the clock costs as much as a GET, so it sees
// only the calls that are timed: all but short, quick ones, unless it demands every call.
class CommandObserver {
 public:
  virtual ~CommandObserver() = default;

  // Not for a share. For a sum, it comes after the shares have run.
  virtual void Starts(Call& /*call*/) {}
  virtual void Ran(Call& /*call*/, const Measured& /*measured*/) {}
};

// Sees a few of all the calls and shares, before they run.
class CommandSampler {
 public:
  virtual ~CommandSampler() = default;

  // Returns after how many more on this thread it wants the next. A change of the settings ends
  // that gap.
  virtual int64_t Sample(Call& call) = 0;
};

// A node's observers. They are added before any worker runs; any thread may call the rest.
class CommandObservers {
 public:
  enum class Demand : uint8_t {
    kEveryCall,
    kEveryCallInOrder,  // And no batch is divided among threads.
  };

  void Add(CommandObserver& observer) { observers_.push_back(&observer); }
  void set_sampler(CommandSampler& sampler) { sampler_ = &sampler; }
  std::span<CommandObserver* const> all() const { return observers_; }
  CommandSampler* sampler() const { return sampler_; }

  // Each beginning has one end.
  void Begin(Demand demand) { Count(demand, +1); }
  void End(Demand demand) { Count(demand, -1); }
  bool want_every_call() const { return every_call_.load(std::memory_order_relaxed) != 0; }
  bool want_order() const { return in_order_.load(std::memory_order_relaxed) != 0; }

 private:
  void Count(Demand demand, int step) {
    every_call_ += step;
    if (demand == Demand::kEveryCallInOrder) in_order_ += step;
  }

  std::vector<CommandObserver*> observers_;
  CommandSampler* sampler_ = nullptr;
  std::atomic<int> every_call_ = 0;
  std::atomic<int> in_order_ = 0;
};

}  // namespace holdfast
