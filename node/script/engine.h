// What script commands work with. One interpreter serves the node: its users hold every shard, and
// that is its lock.
#pragma once

#include <atomic>

#include "node/script/libraries.h"
#include "node/script/sandbox.h"
#include "node/script/script_cache.h"
#include "node/script/scripts.h"
#include "node/script/slow_script.h"

namespace holdfast {

class ScriptEngine {
 public:
  // The engine, for the length of one command that has kAllShards.
  class Use {
   public:
    explicit Use(Call& call);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

    ScriptCache& cache() { return engine_.cache_; }
    Libraries& libraries() { return engine_.libraries_; }
    lua_State* lua() { return engine_.sandbox_.interpreter().lua(); }
    // See ScriptRun::Execute.
    Status Run(const Script& script, size_t key_count, bool read_only_command);

   private:
    Call& call_;
    ScriptEngine& engine_;
  };

  // Any thread may call these two.
  SlowScript& slow_script() { return slow_script_; }
  ScriptStats stats() const;

 private:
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

// Whether a flush has no option, or only SYNC or ASYNC. Both finish before the reply.
bool HasValidFlushMode(const Call& call);

}  // namespace holdfast
