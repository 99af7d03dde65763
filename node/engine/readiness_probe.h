#pragma once

#include <atomic>
#include <cstdint>

#include "replication/state_machine.h"

namespace holdfast {

class Engine;

// Finds out whether the engine could serve as a primary now. It keeps an empty job on its way
// through the shards, so it sees whatever holds one up at no cost to commands. One thread at a time
// may call it, and it never blocks.
class ReadinessProbe {
 public:
  explicit ReadinessProbe(Engine& engine) : engine_(engine) {}

  // As StateMachine::ProbeReadiness.
  Readiness Probe();

 private:
  bool ShardsAreHeldUp();
  bool LacksRoom() const;

  Engine& engine_;
  std::atomic<bool> under_way_ = false;
  int64_t sent_at_ms_ = 0;
};

}  // namespace holdfast
