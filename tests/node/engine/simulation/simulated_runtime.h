#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "node/engine/runtime.h"
#include "tests/node/engine/simulation/dice.h"

namespace holdfast::simulation {

// The workers' threads, the group's thread and the clock, all on the caller's thread. A seed picks
// the thread for each step, and where it is preempted.
//
// A simulated thread that stops while it has a mutex would stop all the others for good. So workers
// are preempted only when they read a clock and in MayPreempt, and the group's thread also when it
// posts. The engine does none of these under a mutex.
class SimulatedRuntime final : public Runtime {
 public:
  SimulatedRuntime(int workers, uint64_t seed);
  ~SimulatedRuntime() override;

  EventLoop& loop(int worker) override;
  int64_t MonotonicNs() override;
  int64_t UnixMs() override;
  // It returns once anything else has run, whether or not that has notified `signal`.
  void Wait(std::condition_variable& signal, std::unique_lock<std::mutex>& lock) override;

  // Runs a timer that is due, or a thread for a while. False if there is neither.
  bool Step();
  void SkipToNextTimer();
  uint64_t steps() const { return steps_; }
  int64_t now_us() const { return now_us_; }
  // The action belongs to no thread, and runs without a break.
  void After(int64_t us, std::function<void()> action);
  // Other threads may run before this returns.
  void MayPreempt();

  void StartGroupThread(std::function<void()> body);
  bool group_thread_ended() const;
  // These two are for that thread.
  void Await(std::function<bool()> condition);
  void Sleep(int64_t us);

 private:
  class Thread;

  void DrawSpeeds();
  Thread* PickThread();

  Dice dice_;
  const int preemptible_one_in_;
  std::vector<std::unique_ptr<Thread>> threads_;  // The last is the group's.
  Thread* preemptible_ = nullptr;                 // The one that is running, if on its fiber.
  std::multimap<int64_t, std::function<void()>> timers_;
  int64_t now_us_ = 0;
  uint64_t steps_ = 0;
};

}  // namespace holdfast::simulation
