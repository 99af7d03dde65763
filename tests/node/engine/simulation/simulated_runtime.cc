#include "tests/node/engine/simulation/simulated_runtime.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/result.h"
#include "tests/node/engine/simulation/fiber.h"

namespace holdfast::simulation {
namespace {

constexpr int64_t kBootedUs = 1'000'000'000;
constexpr int64_t kFirstUnixMs = 1'700'000'000'000;

}  // namespace

class SimulatedRuntime::Thread final : public EventLoop {
 public:
  explicit Thread(SimulatedRuntime& runtime) : runtime_(runtime) {}

  void Post(std::function<void()>&& function) override {
    posted.push_back(std::move(function));
    if (runtime_.preemptible_ == runtime_.threads_.back().get()) runtime_.MayPreempt();
  }

  Timer After(int64_t ms, std::function<void()> function) override {
    auto timer = std::make_shared<std::function<void()>>(std::move(function));
    runtime_.After(ms * 1000, [this, weak = std::weak_ptr(timer)] {
      Post([weak] {
        if (const auto uncancelled = weak.lock()) (*uncancelled)();
      });
    });
    return timer;
  }

  // Only a long script asks for this, and none runs here.
  void RunReady() override { INVARIANT(false); }

  bool ready() const { return fiber.busy() ? awaited == nullptr || awaited() : !posted.empty(); }

  Fiber fiber;
  std::deque<std::function<void()>> posted;
  std::function<bool()> awaited;
  size_t speed = 1;

 private:
  SimulatedRuntime& runtime_;
};

SimulatedRuntime::SimulatedRuntime(int workers, uint64_t seed)
    : dice_(seed), preemptible_one_in_(dice_.Among({1, 1, 2, 8})) {
  for (int i = 0; i <= workers; ++i) threads_.push_back(std::make_unique<Thread>(*this));
  DrawSpeeds();
}

SimulatedRuntime::~SimulatedRuntime() = default;

EventLoop& SimulatedRuntime::loop(int worker) { return *threads_[worker]; }

int64_t SimulatedRuntime::MonotonicNs() {
  // So that a turn of background work sometimes runs out of time.
  if (dice_.OneIn(8)) now_us_ += 250;
  MayPreempt();
  return (kBootedUs + now_us_) * 1000;
}

int64_t SimulatedRuntime::UnixMs() {
  MayPreempt();
  return kFirstUnixMs + now_us_ / 1000;
}

void SimulatedRuntime::Wait(std::condition_variable& /*signal*/,
                            std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  Await([this, seen = steps_] { return steps_ != seen; });
  lock.lock();
}

// Threads that all ran equally often would seldom get far ahead of each other.
void SimulatedRuntime::DrawSpeeds() {
  for (const auto& thread : threads_) thread->speed = dice_.Among({1, 8, 8, 64});
}

SimulatedRuntime::Thread* SimulatedRuntime::PickThread() {
  Thread* picked = nullptr;
  size_t total = 0;
  for (const auto& thread : threads_) {
    if (!thread->ready()) continue;
    total += thread->speed;
    if (dice_.Below(total) < thread->speed) picked = thread.get();
  }
  return picked;
}

bool SimulatedRuntime::Step() {
  if (!timers_.empty() && timers_.begin()->first <= now_us_) {
    ++steps_;
    timers_.extract(timers_.begin()).mapped()();
    return true;
  }
  Thread* thread = PickThread();
  if (thread == nullptr) return false;
  ++steps_;
  now_us_ += dice_.OneIn(200) ? dice_.Between(0, 1500) : dice_.Between(0, 10);
  if (dice_.OneIn(100)) DrawSpeeds();

  if (!thread->fiber.busy()) {
    std::function<void()> function = std::move(thread->posted.front());
    thread->posted.pop_front();
    // A switch of stacks costs more than most functions.
    if (!dice_.OneIn(preemptible_one_in_)) {
      function();
      return true;
    }
    thread->fiber.Assign(std::move(function));
  }
  preemptible_ = thread;
  thread->fiber.Resume();
  preemptible_ = nullptr;
  return true;
}

void SimulatedRuntime::SkipToNextTimer() {
  INVARIANT(!timers_.empty());
  now_us_ = std::max(now_us_, timers_.begin()->first);
}

void SimulatedRuntime::After(int64_t us, std::function<void()> action) {
  timers_.emplace(now_us_ + us, std::move(action));
}

void SimulatedRuntime::MayPreempt() {
  if (preemptible_ != nullptr && dice_.OneIn(3)) preemptible_->fiber.Suspend();
}

void SimulatedRuntime::StartGroupThread(std::function<void()> body) {
  threads_.back()->fiber.Assign(std::move(body));
}

bool SimulatedRuntime::group_thread_ended() const { return !threads_.back()->fiber.busy(); }

void SimulatedRuntime::Await(std::function<bool()> condition) {
  Thread& group = *threads_.back();
  // A worker never waits.
  INVARIANT(preemptible_ == &group);
  group.awaited = std::move(condition);
  group.fiber.Suspend();
  group.awaited = nullptr;
}

void SimulatedRuntime::Sleep(int64_t us) {
  bool over = false;
  After(us, [&over] { over = true; });
  Await([&over] { return over; });
}

}  // namespace holdfast::simulation
