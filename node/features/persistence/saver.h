#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "base/result.h"
#include "node/engine/engine_observer.h"

namespace holdfast {

class Engine;
class GroupHandle;

// Asks for the snapshots that commands and the `save` rules want. Any thread.
class Saver final : private EngineObserver {
 public:
  Saver(Engine& engine, GroupHandle& group);

  // `done`, which may be empty, comes on some other thread.
  void Save(std::function<void(Status)> done);
  // Whether one that was asked for here has yet to be stored.
  bool saving() const { return pending_ > 0; }
  // Whether any is being taken, whoever asked for it.
  bool snapshot_running() const;
  uint64_t unsaved_changes() const;
  // As in Redis, the time of the start until there is a later snapshot.
  int64_t last_save_unix_s() const;

 private:
  void Tick() override;

  Engine& engine_;
  GroupHandle& group_;
  const int64_t started_unix_s_;
  std::atomic<int> pending_ = 0;
  std::atomic<bool> failed_ = false;
  std::atomic<int64_t> last_try_ms_;
};

}  // namespace holdfast
