// Tells which shards a script or function needs, before it runs. Each worker reads the code for
// itself when it first meets it, and keeps the footprint.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/command/command.h"
#include "node/features/scripting/lua/interpreter.h"
#include "node/features/scripting/reach/footprint.h"

namespace holdfast {

class Dispatcher;
class ScriptCache;

class ScriptRoutes {
 public:
  // The source of each function's library, by the function's name in lower case.
  using Functions = std::map<std::string, std::shared_ptr<const std::string>>;

  // Longer code is not read, and so gets every shard.
  static constexpr size_t kMaxSourceBytes = size_t{128} << 10;

  // `scripts` has those that EVALSHA can name.
  ScriptRoutes(Dispatcher& dispatcher, const ScriptCache& scripts);

  // These are Command::reach for EVAL, EVALSHA and FCALL.
  bool OfSource(Args request, int worker, ScriptReach& out);
  bool OfSha(Args request, int worker, ScriptReach& out);
  bool OfFunction(Args request, int worker, ScriptReach& out);

  // These two are for work that has every shard.
  void SetFunctions(Functions functions);
  // They are the stored ones for the rest of this term. A replay changes those without having every
  // shard, so at any other time functions get them all.
  void TrustFunctions(uint64_t term) { trusted_term_ = term; }

 private:
  // Footprints by some name for their code. It starts afresh when it is full.
  class Memo {
   public:
    const std::optional<Footprint>* Find(std::string_view name) const;
    const std::optional<Footprint>* Add(std::string_view name, const CallSites& sites,
                                        const CommandTable& commands);

   private:
    absl::flat_hash_map<std::string, std::optional<Footprint>> footprints_;
    size_t bytes_ = 0;
  };

  struct alignas(64) PerWorker {
    Interpreter compiler;
    Memo by_source;
    Memo by_sha;
    Memo by_function;
    uint64_t functions_version = 0;
    int new_sources = 0;                // In a row.
    std::array<uint64_t, 64> unread{};  // The hashes of some of those.
  };

  std::shared_ptr<const std::string> LibraryOf(std::string_view function) const;
  bool Place(const std::optional<Footprint>& footprint, Args request, ScriptReach& out) const;

  Dispatcher& dispatcher_;
  const ScriptCache& scripts_;
  std::vector<PerWorker> workers_;
  std::atomic<uint64_t> trusted_term_ = 0;
  mutable std::mutex mutex_;
  Functions functions_;
};

}  // namespace holdfast
