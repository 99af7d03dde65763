#include "node/command/paused_requests.h"

#include <algorithm>

#include "node/command/client.h"
#include "node/command/call.h"
#include "node/features/scripting/engine.h"
#include "node/features/scripting/shebang.h"
#include "node/engine/work.h"

namespace holdfast {
namespace {

// kUndeclared if the script is unknown or malformed, too.
uint8_t DeclaredFlags(Call& call) {
  const std::string_view name = call.command().name;
  if (name == "eval" || name == "eval_ro") {
    const Result<uint8_t> flags = ParseScriptFlags(call.Arg(1));
    return flags.ok() ? *flags : uint8_t{kUndeclared};
  }
  if (call.work().ticket().loading) return kUndeclared;
  ScriptEngine::Use engine(call);
  if (name.starts_with("evalsha")) {
    const Result<const ScriptCache::Cached*> cached = engine.Recall(call.Arg(1));
    return cached.ok() && *cached != nullptr ? (*cached)->script.flags : uint8_t{kUndeclared};
  }
  if (!engine.RefreshLibraries().ok()) return kUndeclared;
  const Function* function = engine.libraries().Find(call.Arg(1));
  return function != nullptr ? function->script.flags : uint8_t{kUndeclared};
}

}  // namespace

bool CountsAsWrite(const Command& command) { return command.Has(kWrite | kMayReplicate); }

bool CountsAsWrite(Work& work, Client& client, const Command& command, Args args) {
  if (command.Has(kRunsQueue)) {
    return client.transaction != nullptr &&
           std::ranges::any_of(client.transaction->requests, [&](const Request& request) {
             return CountsAsWrite(work, client, request.command(), request.args());
           });
  }
  const bool runs_script = command.family == Family::kScripting && command.HasKeys();
  if (!runs_script) return CountsAsWrite(command);
  Reply unused;
  Call call(work, client, command, args, unused);
  const uint8_t flags = DeclaredFlags(call);
  return (flags & kUndeclared) != 0 ? command.Has(kMayWrite) : (flags & kNoWrites) == 0;
}

}  // namespace holdfast
