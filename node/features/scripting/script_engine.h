// What script commands work with. An engine's lock is the shards that its users hold: see
// scripting.h.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "node/features/scripting/libraries.h"
#include "node/features/scripting/sandbox.h"
#include "node/features/scripting/script_cache.h"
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
    lua_State* lua() { return engine_.sandbox_.interpreter().lua(); }
    // See ScriptRun::Execute.
    Status Run(const Script& script, size_t key_count, bool read_only_command);

   private:
    Call& call_;
    Scripting& scripting_;
    const bool is_main_;
    ScriptEngine& engine_;
  };

  // Any thread may call these two.
  SlowScript& slow_script() { return slow_script_; }
  ScriptStats stats() const;

  // For the main engine, from the background work of the libraries' shard. If a load or a replay
  // has changed the stored libraries, it catches up soon, so that its figures are right before
  // anyone calls a function.
  void FollowLibraries(Work& work);

 private:
  friend class Scripting;

  // After each use.
  void TakeStock();

  Sandbox sandbox_;
  ScriptCache cache_{sandbox_};
  Libraries libraries_{sandbox_};
  CommandBuffers buffers_;
  SlowScript slow_script_;
  std::optional<std::string> followed_stamp_ = "";  // For whoever has the stamp's shard.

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

// For Command::would_write. A script goes by the flags that it declares. With kUndeclared, which
// also stands for a script that is unknown or malformed, it goes by its command.
bool WouldWrite(const Call& call, uint8_t script_flags);

// Whether a flush has no option, or only SYNC or ASYNC. Both finish before the reply.
bool HasValidFlushMode(const Call& call);

}  // namespace holdfast
