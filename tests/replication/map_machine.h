#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <string>

#include "replication/group.h"

namespace holdfast {

// The least state machine that can show what a group keeps: a map whose effects are lines of
// "key=value". Any thread may call it.
class MapMachine : public StateMachine {
 public:
  struct State {
    std::map<std::string, std::string> data;
    bool loading = true;
    bool leading = false;
    bool logging = true;
    bool paused = false;
    bool stalled = false;
    bool met_stall = false;
    uint64_t epoch = 1;
    uint64_t written = 0;
    uint64_t committed = 0;
    std::optional<uint64_t> committed_when_deposed;
    Status refusal;
    Status failure;
  };

  State state() const {
    const std::lock_guard lock(mutex_);
    return state_;
  }
  template <typename Ready>
  bool Await(Ready ready) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::seconds(60), [&] { return ready(state_); });
  }
  // The epoch of the write, or zero if it is refused.
  uint64_t Set(Group& group, const std::string& key, const std::string& value) {
    std::unique_lock lock(mutex_);
    if (!state_.leading || state_.paused || !state_.refusal.ok()) return 0;
    state_.data[key] = value;
    const uint64_t epoch = state_.epoch;
    if (state_.logging) {
      effects_ += key + "=" + value + "\n";
      last_effect_ = epoch;
    }
    lock.unlock();
    group.Wake();
    return epoch;
  }
  // While stalled, it can neither prepare to lead nor cut an epoch.
  void Stall(bool stalled) {
    Change([&] { state_.stalled = stalled; });
  }

  void BeginLoading() override {
    Change([&] {
      state_.data.clear();
      state_.loading = true;
    });
  }
  void EndLoading() override {
    Change([&] { state_.loading = false; });
  }
  Status Apply(std::string effects) override {
    const std::lock_guard lock(mutex_);
    for (size_t at = 0; at < effects.size();) {
      const size_t equals = effects.find('=', at);
      const size_t end = effects.find('\n', at);
      if (end == std::string::npos || equals > end) return Error("half an effect");
      state_.data[effects.substr(at, equals - at)] = effects.substr(equals + 1, end - equals - 1);
      at = end + 1;
    }
    return Ok();
  }
  Status Drain() override { return Ok(); }
  void BeginSnapshot(std::shared_ptr<SnapshotSink> sink) override {
    Change([&] { Save(*sink); });
  }
  // It has itself reloaded instead of repaired.
  Status Undo(std::span<const std::string_view> /*lost*/) override { return Error("no repairs"); }
  Result<std::string> MissingKeys() override { return Error("no repairs"); }
  Status Restore(std::string /*chunk*/) override { return Error("no repairs"); }
  bool ServesStale() const override { return true; }
  Result<std::shared_ptr<KeyCopy>> CopyAtNextCut(std::string /*keys*/) override {
    return Error("no repairs");
  }
  void PrepareToLead() override { SitOutStall(); }
  void BeginLeading(bool logging) override {
    Change([&] {
      state_.leading = true;
      state_.logging = logging;
    });
  }
  Cut CutEpoch(bool logging, std::shared_ptr<SnapshotSink> sink) override {
    SitOutStall();
    const std::lock_guard lock(mutex_);
    if (sink) Save(*sink);
    state_.logging = logging;
    return {state_.epoch++, std::exchange(effects_, {})};
  }
  std::optional<Cut> CutIfIdle(size_t max_bytes) override {
    const std::lock_guard lock(mutex_);
    if (state_.stalled || effects_.size() > max_bytes) return std::nullopt;
    return Cut{state_.epoch++, std::exchange(effects_, {})};
  }
  void Pause(bool paused) override {
    Change([&] { state_.paused = paused; });
  }
  bool EndLeading() override {
    const std::lock_guard lock(mutex_);
    state_.leading = state_.paused = false;
    effects_.clear();
    if (!state_.committed_when_deposed) state_.committed_when_deposed = state_.committed;
    const bool unreported = std::exchange(last_effect_, 0) > state_.committed;
    state_.loading = state_.loading || unreported;
    changed_.notify_all();
    return unreported;
  }
  void Released(uint64_t epoch) override {
    Change([&] { state_.written = epoch; });
  }
  void Committed(uint64_t epoch) override {
    Change([&] {
      state_.written = std::max(state_.written, epoch);
      state_.committed = epoch;
    });
  }
  void Received(uint64_t /*number*/, std::optional<std::string_view> /*effects*/) override {}
  void Settled(uint64_t /*number*/) override {}
  void HoldWrites(bool /*held*/) override {}
  void RefuseWrites(Status why) override {
    Change([&] { state_.refusal = why; });
  }
  void StatusChanged(const GroupStatus& /*status*/) override {}
  void Deliver(std::string /*message*/) override {}
  Readiness ProbeReadiness() override { return Readiness::kReady; }
  void Failed(Status why) override {
    Change([&] { state_.failure = why; });
  }

 private:
  template <typename Action>
  void Change(Action action) {
    const std::lock_guard lock(mutex_);
    action();
    changed_.notify_all();
  }
  void SitOutStall() {
    std::unique_lock lock(mutex_);
    if (!state_.stalled) return;
    state_.met_stall = true;
    changed_.notify_all();
    changed_.wait(lock, [&] { return !state_.stalled; });
  }
  void Save(SnapshotSink& sink) const {
    for (const auto& row : state_.data) sink.Add(row.first + "=" + row.second + "\n");
    sink.Finish(true);
  }

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  State state_;
  std::string effects_;
  uint64_t last_effect_ = 0;
};

}  // namespace holdfast
