#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>

#include "base/result.h"
#include "node/engine/scheduler.h"

namespace holdfast {

class Engine;

// Errors for work whose ticket does not allow what it asks, in Redis's words.
inline Status ReadOnlyError() {
  return Error(ErrorCode::kReadOnly, "READONLY You can't write against a read only replica.");
}
inline Status LoadingError() {
  return Error(ErrorCode::kLoading, "LOADING Redis is loading the dataset in memory");
}

// Decides what tickets say: the node's role, and what is paused or refused. It keeps hints of that
// for those who have no ticket yet. Any thread.
class Admission {
 public:
  // Who has stopped all commands. Neither ends the pause of the other.
  enum class Pauser : uint8_t { kGroup = 1, kShutdown = 2 };

  explicit Admission(Engine& engine) : engine_(engine) {}

  bool loading() const { return loading_.load(std::memory_order_relaxed); }
  bool leading() const { return leading_.load(std::memory_order_relaxed); }
  // It counts as loading because it has led, and memory may hold writes that the group lacks.
  bool repairing() const { return repairing_; }
  void set_repairing(bool repairing) { repairing_ = repairing; }
  // As Scheduler::Change, but the hints follow, and connections that wait look again.
  Ticket ChangeRole(const std::function<void(Ticket&)>& change, Job* first = nullptr);
  void Pause(Pauser who, bool paused);
  bool paused() const { return pausers_ != 0; }

  // CLIENT PAUSE. One that is running only gets longer and stricter. Times are monotonic.
  void PauseClients(int64_t until_ms, bool reads_too);
  void EndClientPauseIfDue(int64_t now_ms);
  // The same pause of writes for a handover. Neither ends the other.
  void HoldWrites(bool held);
  bool writes_paused() const { return writes_paused_.load(std::memory_order_relaxed); }
  bool reads_paused() const { return reads_paused_.load(std::memory_order_relaxed); }

  // Writes fail with this error, until a call with Ok().
  void RefuseWrites(Status why);
  // Why they fail under a ticket that says so.
  Status refusal() const;

 private:
  // So that work which is on its way to the shards heeds it.
  void AnnounceWritePause();

  Engine& engine_;
  std::atomic<bool> loading_ = true;
  std::atomic<bool> leading_ = false;
  std::atomic<bool> repairing_ = false;
  std::atomic<bool> writes_paused_ = false;
  std::atomic<bool> reads_paused_ = false;
  std::atomic<unsigned> pausers_ = 0;  // Changed with the ticket, under its locks.

  mutable std::mutex mutex_;
  int64_t clients_paused_until_ms_ = 0;
  bool clients_paused_ = false;
  bool writes_held_ = false;
  Status refusal_;
};

}  // namespace holdfast
