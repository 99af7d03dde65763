#include "node/script/engine.h"

#include "node/config/settings.h"
#include "node/node.h"

namespace holdfast {

ScriptEngine::Use::Use(Call& call) : call_(call), engine_(call.node().scripts().engine()) {
  engine_.sandbox_.interpreter().set_memory_limit(call.settings().lua_memory_limit);
}

ScriptEngine::Use::~Use() {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  Interpreter& interpreter = engine_.sandbox_.interpreter();
  interpreter.Tidy();
  engine_.lua_bytes_.store(interpreter.used_bytes(), kRelaxed);
  engine_.cached_scripts_.store(cache().size(), kRelaxed);
  engine_.cached_script_bytes_.store(cache().source_bytes(), kRelaxed);
  engine_.evicted_scripts_.store(cache().evicted(), kRelaxed);
  engine_.library_count_.store(libraries().all().size(), kRelaxed);
  engine_.function_count_.store(libraries().function_count(), kRelaxed);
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

bool HasValidFlushMode(const Call& call) {
  return call.ArgCount() == 2 ||
         (call.ArgCount() == 3 && (call.ArgIs(2, "sync") || call.ArgIs(2, "async")));
}

}  // namespace holdfast
