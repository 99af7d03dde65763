#include "node/features/scripting/scripting.h"

#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/config/live_settings.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "node/features/scripting/script_engine.h"

namespace holdfast {
namespace {

Shard& ShardOfLibraries(const Engine& engine) {
  return engine.shard(engine.ShardOfSlot(LibrariesStampKey().slot()));
}

}  // namespace

std::span<const Command> FunctionCommands();
std::span<const Command> ScriptCommands();

Scripting::Scripting(Dispatcher& dispatcher)
    : ShardExtension(ShardOfLibraries(dispatcher.engine())) {
  const Engine& engine = dispatcher.engine();
  const int shard_engines = engine.settings().Get()->cluster_enabled ? engine.shard_count() : 0;
  for (int i = 0; i <= shard_engines; ++i) engines_.push_back(std::make_unique<ScriptEngine>());
  dispatcher.commands().Bind(FunctionCommands(), *this);
  dispatcher.commands().Bind(ScriptCommands(), *this);
}

Scripting::~Scripting() = default;

bool Scripting::Step(Work& work) {
  // One turn may have many steps, and each look counts as a lookup of the shard.
  if (std::exchange(stepped_ms_, work.now_ms()) != work.now_ms()) main().FollowLibraries(work);
  return false;
}

ScriptStats Scripting::stats() const {
  ScriptStats total = engines_.front()->stats();
  for (size_t i = 1; i < engines_.size(); ++i) total.lua_bytes += engines_[i]->stats().lua_bytes;
  return total;
}

Status Scripting::Kill(ScriptKind kind) {
  Status outcome = engines_.front()->slow_script().Kill(kind);
  for (size_t i = 1; i < engines_.size(); ++i) {
    Status next = engines_[i]->slow_script().Kill(kind);
    if (next.ok() || outcome.code() == ErrorCode::kNotRunning) outcome = std::move(next);
  }
  return outcome;
}

std::optional<SlowScript::Description> Scripting::DescribeSlow(ScriptKind kind) const {
  for (const auto& engine : engines_) {
    std::optional<SlowScript::Description> running = engine->slow_script().Describe();
    if (running && running->kind == kind) return running;
  }
  return std::nullopt;
}

void Scripting::FlushCaches() {
  for (const auto& engine : engines_) {
    engine->cache_.Clear();
    engine->TakeStock();
  }
}

void Scripting::ShareLibraries(Work& work) {
  if (engines_.size() > 1 && LibrariesStamp(work) != libraries_.stamp) {
    libraries_ = ReadLibraries(work);
  }
}

void Scripting::AddToMain(Work& work, std::string_view source, bool pin) {
  const std::lock_guard lock(main_mutex_);
  main().sandbox_.interpreter().set_memory_limit(work.settings().lua_memory_limit);
  static_cast<void>(main().cache_.Add(source, pin));
  main().TakeStock();
}

std::optional<std::string> Scripting::SharedScript(std::string_view sha) {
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
