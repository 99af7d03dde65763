#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "base/random.h"
#include "node/config/live_settings.h"
#include "node/engine/event_loop.h"

namespace holdfast {

class Engine;
class Session;

// One thread: its event loop, the sessions that it serves, and what it keeps to itself so that the
// hot path shares nothing. It is also where the shard of the same number does its work. Only that
// thread may call it, except where a method says otherwise.
class ShardWorker {
 public:
  ShardWorker(Engine& engine, int index, uint64_t seed);

  // Any thread may call these three.
  Engine& engine() const { return engine_; }
  int index() const { return index_; }
  EventLoop& loop() { return loop_; }

  // Begins its ticks. Any thread.
  void Start() {
    loop_.Post([this] { Tick(); });
  }

  Random& random() { return random_; }
  // This thread's own copy of the node's settings. Keep the pointer while its loop may run.
  const std::shared_ptr<const Settings>& settings() {
    if (live_settings_.version() != settings_version_) CopySettings();
    return settings_;
  }
  // Of that copy.
  uint64_t settings_version() const { return settings_version_; }
  // Monotonic, and up to a tick old.
  int64_t coarse_ms() const { return coarse_ms_; }
  // Monotonic time, given the Unix time now. It reads a clock only after a step or a stall.
  int64_t MonotonicMsAt(int64_t unix_ms) const {
    const int64_t since = unix_ms - coarse_unix_ms_;
    return since >= 0 && since <= 2 * kTickMs ? coarse_ms_ + since : ReadMonotonicMs();
  }

  void Adopt(std::shared_ptr<Session> session);
  void Forget(const Session& session);
  void ForEachSession(const std::function<void(Session&)>& visit);

  // Calls `then` once the engine has made progress since Engine::progress() was `seen`.
  void AwaitProgress(std::function<void()> then, uint64_t seen);
  // Any thread.
  void NoteProgress();

  // See Scheduler::RunAtHome. For the gaps between the steps of a long round, such as its reads and
  // writes of sockets.
  void RunWaitingParts();
  // Wakes the log once this thread has run what is ready, so that one entry takes all of that.
  void WakeLogSoon();

 private:
  static constexpr int64_t kTickMs = 100;

  void Tick();
  void CopySettings();
  int64_t ReadMonotonicMs() const;

  Engine& engine_;
  const LiveSettings& live_settings_;
  const int index_;
  EventLoop& loop_;

  // Other threads read the members above whenever they post, so what changes starts a new line.
  alignas(64) Random random_;
  std::shared_ptr<const Settings> settings_;
  uint64_t settings_version_ = 0;
  int64_t coarse_ms_;
  int64_t coarse_unix_ms_ = 0;
  uint64_t ticks_ = 0;
  EventLoop::Timer tick_timer_;
  bool log_wake_posted_ = false;
  std::map<uint64_t, std::shared_ptr<Session>> sessions_;  // By ID.
  std::vector<std::function<void()>> awaiting_;
  alignas(64) std::atomic<bool> wants_progress_ = false;
};

}  // namespace holdfast
