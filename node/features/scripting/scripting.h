// A node's Lua interpreters and the scripts that they have compiled.
//
// The main engine serves whoever has every shard. Most scripts have only the shards of their keys,
// so each shard has an engine too, which compiles for itself what the main one knows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/engine/shard_extension.h"
#include "node/features/scripting/slow_script.h"
#include "node/features/scripting/stored_libraries.h"

namespace holdfast {

class Dispatcher;
class ScriptEngine;
class ScriptRoutes;
class Work;

// Figures for INFO.
struct ScriptStats {
  size_t lua_bytes = 0;
  size_t cached_scripts = 0;
  size_t cached_script_bytes = 0;
  size_t evicted_scripts = 0;
  size_t libraries = 0;
  size_t functions = 0;
};

// It extends the one shard that stores the function libraries.
class Scripting final : private ShardExtension {
 public:
  explicit Scripting(Dispatcher& dispatcher);
  ~Scripting() override;

  // Any thread may call these four.
  ScriptRoutes& routes() { return *routes_; }
  ScriptStats stats() const;
  // Stops every slow script of that kind that has not written.
  Status Kill(ScriptKind kind);
  std::optional<SlowScript::Description> DescribeSlow(ScriptKind kind) const;

  // For work that has every shard.

  ScriptEngine& main() { return *engines_.front(); }
  void FlushCaches();
  // As SCRIPT LOAD. If it does not fit, clients get NOSCRIPT and send it again.
  void Pin(Work& work, std::string_view source);
  // Call it whenever the stored libraries may have changed.
  void ShareLibraries(Work& work);

  // For work that has one shard or more.

  ScriptEngine& OfShard(int shard) { return *engines_[1 + shard]; }
  const StoredLibraries& shared_libraries() const { return libraries_; }
  // With this, such work may use the main engine's cache too.
  std::mutex& main_mutex() { return main_mutex_; }

 private:
  bool Step(Work& work) override;
  void BeganLeading(Work& work) override;
  void FollowLibraries(Work& work);
  // Whether the main engine now has them all.
  bool CompileLibraries(Work& work, const StoredLibraries& stored);
  void RouteFunctions(Work& work);

  std::vector<std::unique_ptr<ScriptEngine>> engines_;
  std::unique_ptr<ScriptRoutes> routes_;
  StoredLibraries libraries_;
  std::mutex main_mutex_;
  // For whoever has the libraries' shard.
  int64_t stepped_ms_ = 0;
  std::optional<std::string> followed_stamp_ = "";
};

}  // namespace holdfast
