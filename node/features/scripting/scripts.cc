#include "node/features/scripting/scripts.h"

#include "node/features/scripting/engine.h"
#include "node/engine/work.h"

namespace holdfast {

Scripts::Scripts(int shard_engines) {
  for (int i = 0; i <= shard_engines; ++i) engines_.push_back(std::make_unique<ScriptEngine>());
}

Scripts::~Scripts() = default;

ScriptStats Scripts::stats() const {
  ScriptStats total = engines_.front()->stats();
  for (size_t i = 1; i < engines_.size(); ++i) total.lua_bytes += engines_[i]->stats().lua_bytes;
  return total;
}

Status Scripts::Kill(ScriptKind kind) {
  Status outcome = engines_.front()->slow_script().Kill(kind);
  for (size_t i = 1; i < engines_.size(); ++i) {
    Status next = engines_[i]->slow_script().Kill(kind);
    if (next.ok() || outcome.code() == ErrorCode::kNotRunning) outcome = std::move(next);
  }
  return outcome;
}

std::optional<SlowScript::Description> Scripts::DescribeSlow(ScriptKind kind) const {
  for (const auto& engine : engines_) {
    std::optional<SlowScript::Description> running = engine->slow_script().Describe();
    if (running && running->kind == kind) return running;
  }
  return std::nullopt;
}

void Scripts::FlushCaches() {
  for (const auto& engine : engines_) {
    engine->cache_.Clear();
    engine->TakeStock();
  }
}

void Scripts::ShareLibraries(Work& work) {
  if (engines_.size() > 1 && LibrariesStamp(work) != libraries_.stamp) {
    libraries_ = ReadLibraries(work);
  }
}

void Scripts::AddToMain(Work& work, std::string_view source, bool pin) {
  const std::lock_guard lock(main_mutex_);
  main().sandbox_.interpreter().set_memory_limit(work.settings().lua_memory_limit);
  static_cast<void>(main().cache_.Add(source, pin));
  main().TakeStock();
}

std::optional<std::string> Scripts::SharedScript(std::string_view sha) {
  const std::lock_guard lock(main_mutex_);
  const ScriptCache::Cached* cached = main().cache_.Find(sha);
  if (cached == nullptr) return std::nullopt;
  lua_State* lua = main().sandbox_.interpreter().lua();
  cached->source.Push(lua);
  std::string source(ViewAt(lua, -1));
  lua_pop(lua, 1);
  return source;
}

}  // namespace holdfast
