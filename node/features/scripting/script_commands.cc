#include <array>

#include "node/command/call.h"
#include "node/engine/work.h"
#include "node/features/scripting/script_engine.h"
#include "node/features/scripting/sha1.h"
#include "node/features/scripting/shebang.h"

namespace holdfast {
namespace {

Status NoScript() { return Error("NOSCRIPT No matching script. Please use EVAL."); }

// EVAL script numkeys [key ...] [arg ...]
template <bool kReadOnlyForm>
Status Eval(Call& call) {
  TRY(const size_t key_count, ScriptKeyCount(call));
  ScriptEngine::Use engine(call);
  TRY(const ScriptCache::Cached* cached, engine.Compile(call.Arg(1)));
  return engine.Run(cached->script, key_count, kReadOnlyForm);
}

// EVALSHA sha1 numkeys [key ...] [arg ...]
template <bool kReadOnlyForm>
Status EvalSha(Call& call) {
  if (call.Arg(1).size() != kSha1HexSize) return NoScript();
  TRY(const size_t key_count, ScriptKeyCount(call));
  ScriptEngine::Use engine(call);
  TRY(const ScriptCache::Cached* cached, engine.Recall(call.Arg(1)));
  return cached == nullptr ? NoScript() : engine.Run(cached->script, key_count, kReadOnlyForm);
}

bool EvalWouldWrite(Call& call) {
  const Result<uint8_t> flags = ParseScriptFlags(call.Arg(1));
  return WouldWrite(call, flags.ok() ? *flags : uint8_t{kUndeclared});
}

bool EvalShaWouldWrite(Call& call) {
  if (call.work().ticket().loading) return WouldWrite(call, kUndeclared);
  ScriptEngine::Use engine(call);
  const Result<const ScriptCache::Cached*> cached = engine.Recall(call.Arg(1));
  return WouldWrite(
      call, cached.ok() && *cached != nullptr ? (*cached)->script.flags : uint8_t{kUndeclared});
}

// SCRIPT EXISTS sha1 [sha1 ...]
Status ScriptExists(Call& call) {
  ScriptEngine::Use engine(call);
  call.reply().Array(call.ArgCount() - 2);
  for (const std::string_view sha : call.ArgsFrom(2)) {
    call.reply().Integer(engine.cache().Find(sha) != nullptr ? 1 : 0);
  }
  return Ok();
}

// SCRIPT SHOW sha1
Status ScriptShow(Call& call) {
  ScriptEngine::Use engine(call);
  const ScriptCache::Cached* cached = engine.cache().Find(call.Arg(2));
  if (cached == nullptr) return NoScript();
  return call.ReplyBulk(cached->source);
}

// SCRIPT KILL
Status ScriptKill(Call& call) {
  TRY(call.state<Scripting>().Kill(ScriptKind::kEval));
  return call.ReplyOk();
}

// SCRIPT DEBUG YES|SYNC|NO
Status ScriptDebug(Call& call) {
  if (call.ArgIs(2, "no")) return call.ReplyOk();
  if (call.ArgIs(2, "yes") || call.ArgIs(2, "sync")) {
    return Error("ERR The Lua debugger is not supported");
  }
  return Error("ERR Use SCRIPT DEBUG YES/SYNC/NO");
}

constexpr uint32_t kUsesEngine = kAllShards | kNoScript;

constexpr auto kCommands = std::to_array<Command>({
    {.name = "eval",
     .run = Eval<false>,
     .arity = -3,
     .flags = kUsesEngine | kRunsScript | kMayWrite,
     .family = Family::kScripting,
     .keys = CountedKeys(2),
     .reach = ReachBy<&ScriptRoutes::OfSource>,
     .would_write = EvalWouldWrite,
     .syntax = "script numkeys [key ...] [arg ...]",
     .summary = "Runs a Lua script atomically.",
     .differs = "See [Scripting](scripting.md#differences-from-redis)."},
    {.name = "eval_ro",
     .run = Eval<true>,
     .arity = -3,
     .flags = kUsesEngine | kRunsScript | kReadOnly,
     .family = Family::kScripting,
     .keys = CountedKeys(2),
     .reach = ReachBy<&ScriptRoutes::OfSource>,
     .would_write = EvalWouldWrite,
     .syntax = "script numkeys [key ...] [arg ...]",
     .summary = "Runs a Lua script that may not write."},
    {.name = "evalsha",
     .run = EvalSha<false>,
     .arity = -3,
     .flags = kUsesEngine | kRunsScript | kMayWrite,
     .family = Family::kScripting,
     .keys = CountedKeys(2),
     .reach = ReachBy<&ScriptRoutes::OfSha>,
     .would_write = EvalShaWouldWrite,
     .syntax = "sha1 numkeys [key ...] [arg ...]",
     .summary = "Runs a cached script."},
    {.name = "evalsha_ro",
     .run = EvalSha<true>,
     .arity = -3,
     .flags = kUsesEngine | kRunsScript | kReadOnly,
     .family = Family::kScripting,
     .keys = CountedKeys(2),
     .reach = ReachBy<&ScriptRoutes::OfSha>,
     .would_write = EvalShaWouldWrite,
     .syntax = "sha1 numkeys [key ...] [arg ...]",
     .summary = "Runs a cached script that may not write."},
    {.name = "script|exists",
     .run = ScriptExists,
     .arity = -3,
     .flags = kUsesEngine,
     .family = Family::kScripting,
     .syntax = "sha1 [sha1 ...]",
     .summary = "Tells which scripts are cached."},
    {.name = "script|show",
     .run = ScriptShow,
     .arity = 3,
     .flags = kUsesEngine,
     .family = Family::kScripting,
     .syntax = "sha1",
     .summary = "Returns the source of a cached script.",
     .differs = "From Valkey; Redis lacks it."},
    {.name = "script|kill",
     .run = ScriptKill,
     .arity = 2,
     .flags = kNoScript | kWhileBusy | kWhileStale,
     .family = Family::kScripting,
     .summary = "Stops the running script, unless it has written.",
     .differs = "Works once the script has run for 5 ms, without waiting for `BUSY`."},
    {.name = "script|debug",
     .run = ScriptDebug,
     .arity = 3,
     .flags = kNoScript,
     .family = Family::kScripting,
     .syntax = "NO",
     .summary = "Leaves debugging off.",
     .differs = "There is no debugger: `YES` and `SYNC` are errors."},
});

}  // namespace

std::span<const Command> ScriptCommands() { return kCommands; }

}  // namespace holdfast
