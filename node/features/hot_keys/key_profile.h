#pragma once

#include <atomic>
#include <bitset>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/result.h"
#include "node/command/command_observer.h"
#include "node/engine/engine_observer.h"
#include "node/features/hot_keys/sketch.h"

namespace holdfast {

class Engine;
class Random;

// The session between HOTKEYS START and STOP, which charges each command's time and bytes to its
// keys. Any thread.
class KeyProfile final : public CommandObserver, public EngineObserver {
 public:
  struct Options {
    bool by_time = false;
    bool by_bytes = false;
    size_t count = 10;
    int64_t duration_ms = 0;  // 0: until it is stopped.
    int64_t sample_ratio = 1;
    std::optional<std::bitset<kSlotCount>> slots;
  };
  struct Cost {
    void operator+=(const Cost& other) {
      ns += other.ns;
      bytes += other.bytes;
    }

    int64_t ns = 0;
    int64_t bytes = 0;
  };
  struct Totals {
    Cost all;
    Cost selected;  // Of commands with keys in the chosen slots.
    Cost sampled;   // Of those that were charged to their keys.
  };
  struct Instant {
    static Instant Now();

    int64_t monotonic_ms = 0;
    int64_t user_us = 0;
    int64_t system_us = 0;
  };
  struct Report {
    Options options;
    bool active = true;
    int64_t started_unix_ms = 0;
    Instant start;
    Instant end;
    Totals totals;
    // The heaviest first.
    std::vector<Sketch::Leader> by_time;
    std::vector<Sketch::Leader> by_bytes;
  };

  KeyProfile(Engine& engine, CommandObservers& observers);

  Status Start(const Options& options);
  // False if none was running.
  bool Stop();
  Status Reset();
  std::optional<Report> Get();

 private:
  // The totals of one worker, and the keys of the shard with its number.
  struct alignas(64) Part {
    std::mutex mutex;
    std::shared_ptr<const Options> options;  // Null unless the session is running.
    Totals totals;
    Sketch by_time;
    Sketch by_bytes;
  };

  void Ran(Call& call, const Measured& measured) override;
  // Stops a session whose time is up.
  void Tick() override;

  bool active() const { return active_.load(std::memory_order_relaxed); }
  // A command with these keys has run on that worker.
  void Add(int worker, std::span<const Key> keys, Cost cost, Random& random);
  bool StopLocked();
  void ClearParts(const std::shared_ptr<const Options>& options);

  Engine& engine_;
  CommandObservers& observers_;
  std::vector<Part> parts_;
  std::atomic<bool> active_ = false;
  std::mutex mutex_;  // Before any part's.
  std::optional<Report> session_;
};

}  // namespace holdfast
