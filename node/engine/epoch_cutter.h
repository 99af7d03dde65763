#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "replication/state_machine.h"

namespace holdfast {

class Engine;

// Takes each epoch's effects from the shards, and counts them until they commit.
class EpochCutter {
 public:
  explicit EpochCutter(Engine& engine) : engine_(engine) {}

  // No ticket has this epoch any more. Blocks until its work has ended, so it is for the thread
  // that advanced the epoch.
  Cut Collect(uint64_t epoch);
  // As in StateMachine.
  std::optional<Cut> CutIfIdle(size_t max_bytes);

  // Any thread.
  void Committed(uint64_t epoch);
  // The term is over. Returns whether any effects had yet to commit.
  bool DropUncommitted() { return Forget(UINT64_MAX) != 0; }

 private:
  // The epoch's work has ended.
  Cut Take(uint64_t epoch);
  // Returns the bytes of the cuts up to that epoch.
  size_t Forget(uint64_t epoch);

  Engine& engine_;
  std::mutex mutex_;
  std::deque<std::pair<uint64_t, size_t>> uncommitted_;  // Epochs and their sizes.
};

}  // namespace holdfast
