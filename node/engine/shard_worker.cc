#include "node/engine/shard_worker.h"

#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/engine/runtime.h"
#include "node/engine/session.h"
#include "node/engine/shard.h"
#include "replication/state_machine.h"

namespace holdfast {

ShardWorker::ShardWorker(Engine& engine, int index, uint64_t seed)
    : engine_(engine),
      live_settings_(engine.settings()),
      index_(index),
      loop_(engine.runtime().loop(index)),
      random_(seed),
      coarse_ms_(engine.runtime().MonotonicMs()) {}

void ShardWorker::Tick() {
  coarse_ms_ = engine_.runtime().MonotonicMs();
  coarse_unix_ms_ = engine_.runtime().UnixMs();
  engine_.shard(index_).background().Tick();
  if (index_ == 0) engine_.Tick();
  if (++ticks_ % (1000 / kTickMs) == 0) ForEachSession(&Session::EverySecond);
  tick_timer_ = loop_.After(kTickMs, [this] { Tick(); });
}

int64_t ShardWorker::ReadMonotonicMs() const { return engine_.runtime().MonotonicMs(); }

void ShardWorker::CopySettings() {
  settings_version_ = live_settings_.version();
  // A caller further up the stack may still refer to the former copy.
  loop_.Post([former = std::move(settings_)] {});
  settings_ = std::make_shared<const Settings>(*live_settings_.Get());
}

void ShardWorker::Adopt(std::shared_ptr<Session> session) {
  const uint64_t id = session->id;
  sessions_.emplace(id, std::move(session));
}

void ShardWorker::Forget(const Session& session) { sessions_.erase(session.id); }

void ShardWorker::ForEachSession(const std::function<void(Session&)>& visit) {
  // A copy, since a session may close when it is visited.
  std::vector<std::shared_ptr<Session>> sessions;
  sessions.reserve(sessions_.size());
  for (const auto& [id, session] : sessions_) sessions.push_back(session);
  for (const auto& session : sessions) visit(*session);
}

void ShardWorker::AwaitProgress(std::function<void()> then, uint64_t seen) {
  awaiting_.push_back(std::move(then));
  wants_progress_ = true;
  if (engine_.progress() != seen) NoteProgress();
}

void ShardWorker::NoteProgress() {
  if (!wants_progress_ || !wants_progress_.exchange(false)) return;
  loop_.Post([this] {
    for (const auto& then : std::exchange(awaiting_, {})) {
      RunWaitingParts();
      then();
    }
  });
}

void ShardWorker::RunWaitingParts() { engine_.scheduler().RunAtHome(*this); }

void ShardWorker::WakeLogSoon() {
  if (std::exchange(log_wake_posted_, true)) return;
  loop_.Post([this] {
    log_wake_posted_ = false;
    engine_.log().Wake();
  });
}

}  // namespace holdfast
