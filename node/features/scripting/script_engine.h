// What script commands work with. An engine's lock is the shards that its users hold: see
// scripting.h.
#pragma once

#include <atomic>
#include <string_view>

#include "node/features/scripting/libraries.h"
#include "node/features/scripting/sandbox.h"
#include "node/features/scripting/script_cache.h"
#include "node/features/scripting/script_routes.h"
#include "node/features/scripting/scripting.h"
#include "node/features/scripting/slow_script.h"

namespace holdfast {

class ScriptEngine {
 public:
  // The right engine, for the length of one command.
  class Use {
   public:
    explicit Use(Call& call) : Use(call, call.state<Scripting>()) {}
    // For a command of another feature.
    Use(Call& call, Scripting& scripting);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

    // For EVAL and EVALSHA. The second gives null for a script that the node does not know.
    Result<const ScriptCache::Cached*> Compile(std::string_view source);
    Result<const ScriptCache::Cached*> Recall(std::string_view sha);
    // Catches up with the stored libraries.
    Status RefreshLibraries();

    ScriptCache& cache() { return engine_.cache_; }
    Libraries& libraries() { return engine_.libraries_; }
    // See ScriptRun::Execute.
    Status Run(const Script& script, size_t key_count, bool read_only_command);

   private:
    const ScriptCache::Cached* Share(const ScriptCache::Cached* used);

    Call& call_;
    Scripting& scripting_;
    const bool is_main_;
    ScriptEngine& engine_;
  };

  // Any thread may call these two.
  SlowScript& slow_script() { return slow_script_; }
  ScriptStats stats() const;

 private:
  friend class Scripting;

  // After each use.
  void TakeStock();
  // Any thread. How many scripts its cache has taken in since the last flush, or more.
  size_t compiled() const { return cached_scripts_ + evicted_scripts_; }

  Sandbox sandbox_;
  ScriptCache cache_{sandbox_};
  Libraries libraries_{sandbox_};
  CommandBuffers buffers_;
  SlowScript slow_script_;

  // As the last Use left them.
  std::atomic<size_t> lua_bytes_ = sandbox_.interpreter().used_bytes();
  std::atomic<size_t> cached_scripts_ = 0;
  std::atomic<size_t> cached_script_bytes_ = 0;
  std::atomic<size_t> evicted_scripts_ = 0;
  std::atomic<size_t> library_count_ = 0;
  std::atomic<size_t> function_count_ = 0;
};

// The number of keys in argument 2 of EVAL or FCALL. `error` is for one that is not an integer.
Result<size_t> ScriptKeyCount(const Call& call, std::string_view error = {});

// For Command::reach.
template <bool (ScriptRoutes::*kFind)(Args, int, ScriptReach&)>
bool ReachBy(const Command& command, Args args, int worker, ScriptReach& out) {
  return (static_cast<Scripting*>(command.state)->routes().*kFind)(args, worker, out);
}

// For Command::would_write. A script goes by the flags that it declares. With kUndeclared, which
// also stands for a script that is unknown or malformed, it goes by its command.
bool WouldWrite(const Call& call, uint8_t script_flags);

// Whether a flush has no option, or only SYNC or ASYNC. Both finish before the reply.
bool HasValidFlushMode(const Call& call);

}  // namespace holdfast
