#include "node/features/scripting/scripting.h"

#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/config/settings.h"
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
  const int shard_engines = engine.shard_count() > 1 ? engine.shard_count() : 0;
  for (int i = 0; i <= shard_engines; ++i) engines_.push_back(std::make_unique<ScriptEngine>());
  routes_ = std::make_unique<ScriptRoutes>(dispatcher, main().cache_);
  dispatcher.commands().Bind(FunctionCommands(), *this);
  dispatcher.commands().Bind(ScriptCommands(), *this);
}

Scripting::~Scripting() = default;

bool Scripting::Step(Work& work) {
  // One turn may have many steps, and each look counts as a lookup of the shard.
  if (std::exchange(stepped_ms_, work.now_ms()) != work.now_ms()) FollowLibraries(work);
  return false;
}

// If a load or a replay has changed the stored libraries, the main engine catches up soon, so that
// its figures and the routes are right before anyone calls a function.
void Scripting::FollowLibraries(Work& work) {
  if (work.ticket().loading || LibrariesStamp(work) == followed_stamp_) return;
  followed_stamp_ = LibrariesStamp(work);
  Engine& engine = work.engine();
  engine.scheduler().Submit(&work.worker(), Job::Kind::kBorrow, engine.all_shards(),
                            [this](Work& all) {
                              if (all.ticket().loading) return followed_stamp_.reset();
                              CompileLibraries(all, ReadLibraries(all));
                              ShareLibraries(all);
                            });
}

// The next FCALL reports a library that does not fit.
bool Scripting::CompileLibraries(Work& work, const StoredLibraries& stored) {
  main().sandbox_.interpreter().set_memory_limit(work.settings().lua_memory_limit);
  const bool fit = main().libraries_.Refresh(stored).ok();
  main().TakeStock();
  return fit;
}

void Scripting::BeganLeading(Work& work) {
  followed_stamp_ = "";
  FollowLibraries(work);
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
  if (engines_.size() == 1) return;
  if (LibrariesStamp(work) != libraries_.stamp) {
    libraries_ = ReadLibraries(work);
    RouteFunctions(work);
  }
  if (work.ticket().leading) routes_->TrustFunctions(work.ticket().term);
  followed_stamp_ = libraries_.stamp;
}

void Scripting::RouteFunctions(Work& work) {
  ScriptRoutes::Functions functions;
  if (CompileLibraries(work, libraries_)) {
    for (const auto& [library_name, library] : main().libraries_.all()) {
      if (library.source.size() > ScriptRoutes::kMaxSourceBytes) continue;
      const auto source = std::make_shared<const std::string>(library.source);
      for (const auto& [name, function] : library.functions) functions.emplace(name, source);
    }
  }
  routes_->SetFunctions(std::move(functions));
}

void Scripting::Pin(Work& work, std::string_view source) {
  main().sandbox_.interpreter().set_memory_limit(work.settings().lua_memory_limit);
  static_cast<void>(main().cache_.Add(source, /*pin=*/true));
  main().TakeStock();
}

}  // namespace holdfast
