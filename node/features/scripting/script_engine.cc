#include "node/features/scripting/script_engine.h"

#include <mutex>
#include <string>

#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "node/features/scripting/shebang.h"

namespace holdfast {

ScriptEngine::Use::Use(Call& call, Scripting& scripting)
    : call_(call),
      scripting_(scripting),
      is_main_(call.work().held().HasAll(call.work().engine().all_shards())),
      engine_(is_main_ ? scripting_.main() : scripting_.OfShard(*call.work().held().begin())) {
  engine_.sandbox_.interpreter().set_memory_limit(call.settings().lua_memory_limit);
}

ScriptEngine::Use::~Use() {
  engine_.TakeStock();
  if (is_main_) scripting_.ShareLibraries(call_.work());
}

Result<const ScriptCache::Cached*> ScriptEngine::Use::Compile(std::string_view source) {
  TRY(const ScriptCache::Cached* cached, cache().Add(source, /*pin=*/false));
  return Share(cached);
}

Result<const ScriptCache::Cached*> ScriptEngine::Use::Recall(std::string_view sha) {
  const ScriptCache::Cached* cached = cache().Find(sha);
  if (cached != nullptr) return cached->script.function ? Share(cached) : Compile(cached->source);
  if (is_main_) return cached;
  std::unique_lock lock(scripting_.main_mutex());
  const ScriptCache::Cached* shared = scripting_.main().cache_.Find(sha);
  if (shared == nullptr) return shared;
  const std::string source(shared->source);
  const bool pinned = shared->pinned;
  lock.unlock();
  return cache().Add(source, pinned);
}

// The main cache has to know which scripts were used last, but only compared with new ones.
const ScriptCache::Cached* ScriptEngine::Use::Share(const ScriptCache::Cached* used) {
  if (is_main_ || used->pinned || used->shared_at == scripting_.main().compiled()) return used;
  {
    const std::lock_guard lock(scripting_.main_mutex());
    ScriptEngine& main = scripting_.main();
    main.sandbox_.interpreter().set_memory_limit(call_.settings().lua_memory_limit);
    main.cache_.Note(*used);
    main.TakeStock();
  }
  used->shared_at = scripting_.main().compiled();
  return used;
}

Status ScriptEngine::Use::RefreshLibraries() {
  if (is_main_) return libraries().Refresh(call_);
  call_.work().AwaitCommit(scripting_.shared_libraries().epoch);
  return libraries().Refresh(scripting_.shared_libraries());
}

void ScriptEngine::TakeStock() {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  Interpreter& interpreter = sandbox_.interpreter();
  interpreter.Tidy();
  lua_bytes_.store(interpreter.used_bytes(), kRelaxed);
  cached_scripts_.store(cache_.size(), kRelaxed);
  cached_script_bytes_.store(cache_.source_bytes(), kRelaxed);
  evicted_scripts_.store(cache_.evicted(), kRelaxed);
  library_count_.store(libraries_.all().size(), kRelaxed);
  function_count_.store(libraries_.function_count(), kRelaxed);
}

Status ScriptEngine::Use::Run(const Script& script, size_t key_count, bool read_only_command) {
  ScriptRun run(call_, script, engine_.slow_script_, engine_.buffers_);
  return run.Execute(engine_.sandbox_, key_count, read_only_command);
}

ScriptStats ScriptEngine::stats() const {
  return {.lua_bytes = lua_bytes_,
          .cached_scripts = cached_scripts_,
          .cached_script_bytes = cached_script_bytes_,
          .evicted_scripts = evicted_scripts_,
          .libraries = library_count_,
          .functions = function_count_};
}

Result<size_t> ScriptKeyCount(const Call& call, std::string_view error) {
  TRY(const int64_t count, call.Integer(2, error));
  if (count < 0) return Error("ERR Number of keys can't be negative");
  if (static_cast<size_t>(count) > call.ArgCount() - 3) {
    return Error("ERR Number of keys can't be greater than number of args");
  }
  return static_cast<size_t>(count);
}

bool WouldWrite(const Call& call, uint8_t script_flags) {
  return (script_flags & kUndeclared) != 0 ? call.command().Has(kMayWrite)
                                           : (script_flags & kNoWrites) == 0;
}

bool HasValidFlushMode(const Call& call) {
  return call.ArgCount() == 2 ||
         (call.ArgCount() == 3 && (call.ArgIs(2, "sync") || call.ArgIs(2, "async")));
}

}  // namespace holdfast
