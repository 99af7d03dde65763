#include "node/features/scripting/script_routes.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "base/hash.h"
#include "node/command/dispatcher.h"
#include "node/features/scripting/script_cache.h"
#include "node/features/scripting/shebang.h"

namespace holdfast {
namespace {

// Some programs write their values into the source. Reading a script costs as much as compiling and
// running it, so after so many new ones in a row, one is read only when it comes again.
constexpr int kManyNewSources = 100;

CallSites ReadScript(Interpreter& compiler, std::string_view source) {
  const std::optional<Chunk> script = CompileChunk(compiler, WithoutShebang(source));
  return script ? CallSitesOfScript(*script) : std::nullopt;
}

// A library that keeps state must run on the one interpreter that has that state.
CallSites ReadFunction(Interpreter& compiler, std::string_view source, std::string_view name) {
  const std::optional<Chunk> library = CompileChunk(compiler, WithoutShebang(source));
  return library && IsStateless(*library) ? CallSitesOfFunction(*library, name) : std::nullopt;
}

}  // namespace

const std::optional<Footprint>* ScriptRoutes::Memo::Find(std::string_view name) const {
  const auto found = footprints_.find(absl::string_view(name.data(), name.size()));
  return found == footprints_.end() ? nullptr : &found->second;
}

const std::optional<Footprint>* ScriptRoutes::Memo::Add(std::string_view name,
                                                        const CallSites& sites,
                                                        const CommandTable& commands) {
  constexpr size_t kMaxBytes = size_t{1} << 20;
  constexpr size_t kUsualFootprintBytes = 256;
  if (bytes_ > kMaxBytes) *this = {};
  bytes_ += name.size() + kUsualFootprintBytes;
  return &(footprints_[std::string(name)] = Footprint::Of(sites, commands));
}

ScriptRoutes::ScriptRoutes(Dispatcher& dispatcher, const ScriptCache& scripts)
    : dispatcher_(dispatcher), scripts_(scripts), workers_(dispatcher.engine().shard_count()) {}

bool ScriptRoutes::Place(const std::optional<Footprint>& footprint, Args request,
                         ScriptReach& out) const {
  return footprint && footprint->Place(request, dispatcher_.commands(), dispatcher_.engine(), out);
}

bool ScriptRoutes::OfSource(Args request, int worker, ScriptReach& out) {
  const std::string_view source = request[1];
  if (source.size() > kMaxSourceBytes) return false;
  PerWorker& own = workers_[worker];
  const std::optional<Footprint>* known = own.by_source.Find(source);
  own.new_sources = known != nullptr ? 0 : std::min(own.new_sources + 1, kManyNewSources);
  if (own.new_sources == kManyNewSources) {
    const uint64_t hash = HashBytes(source);
    if (std::exchange(own.unread[hash % own.unread.size()], hash) != hash) return false;
  }
  if (known == nullptr) {
    known = own.by_source.Add(source, ReadScript(own.compiler, source), dispatcher_.commands());
  }
  return Place(*known, request, out);
}

bool ScriptRoutes::OfSha(Args request, int worker, ScriptReach& out) {
  const std::string_view sha = request[1];
  PerWorker& own = workers_[worker];
  const std::optional<Footprint>* known = own.by_sha.Find(sha);
  if (known == nullptr) {
    const std::optional<std::string> source = scripts_.CopySource(sha, kMaxSourceBytes);
    if (!source) return false;
    known = own.by_sha.Add(sha, ReadScript(own.compiler, *source), dispatcher_.commands());
  }
  return Place(*known, request, out);
}

bool ScriptRoutes::OfFunction(Args request, int worker, ScriptReach& out) {
  Engine& engine = dispatcher_.engine();
  if (!engine.leading() || trusted_term_ != engine.marks().term()) return false;
  PerWorker& own = workers_[worker];
  if (const uint64_t version = dispatcher_.reach_version(); version != own.functions_version) {
    own.by_function = {};
    own.functions_version = version;
  }
  const std::string_view name = request[1];
  const std::optional<Footprint>* known = own.by_function.Find(name);
  if (known == nullptr) {
    const std::shared_ptr<const std::string> source = LibraryOf(name);
    if (source == nullptr) return false;
    known = own.by_function.Add(name, ReadFunction(own.compiler, *source, name),
                                dispatcher_.commands());
  }
  return Place(*known, request, out);
}

std::shared_ptr<const std::string> ScriptRoutes::LibraryOf(std::string_view function) const {
  const std::string name = absl::AsciiStrToLower({function.data(), function.size()});
  const std::lock_guard lock(mutex_);
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : found->second;
}

void ScriptRoutes::SetFunctions(Functions functions) {
  {
    const std::lock_guard lock(mutex_);
    functions_.swap(functions);
  }
  dispatcher_.RaiseReachVersion();
}

}  // namespace holdfast
