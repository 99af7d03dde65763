#include <fmt/core.h>

#include <array>
#include <bit>
#include <optional>

#include "base/text/glob.h"
#include "node/command/call.h"
#include "node/config/settings.h"
#include "node/engine/work.h"
#include "node/features/scripting/library_payload.h"
#include "node/features/scripting/script_engine.h"
#include "node/features/scripting/shebang.h"

namespace holdfast {
namespace {

using Policy = Libraries::Policy;

constexpr std::string_view kEngineName = "LUA";

Status TooManyArguments(const Call& call) {
  return Error(fmt::format(
      "ERR unknown subcommand or wrong number of arguments for '{}'. Try FUNCTION HELP.",
      call.Arg(1)));
}

// FCALL function numkeys [key ...] [arg ...]
template <bool kReadOnlyForm>
Status FunctionCall(Call& call) {
  ScriptEngine::Use engine(call);
  TRY(engine.RefreshLibraries());
  const Function* function = engine.libraries().Find(call.Arg(1));
  if (function == nullptr) return Error("ERR Function not found");
  TRY(const size_t key_count, ScriptKeyCount(call, "ERR Bad number of keys provided"));
  return engine.Run(function->script, key_count, kReadOnlyForm);
}

bool FunctionWouldWrite(Call& call) {
  if (call.work().ticket().loading) return WouldWrite(call, kUndeclared);
  ScriptEngine::Use engine(call);
  const Function* function =
      engine.RefreshLibraries().ok() ? engine.libraries().Find(call.Arg(1)) : nullptr;
  return WouldWrite(call, function != nullptr ? function->script.flags : uint8_t{kUndeclared});
}

// FUNCTION LOAD [REPLACE] code
Status FunctionLoad(Call& call) {
  const size_t code_at = call.ArgCount() - 1;
  for (size_t at = 2; at < code_at; ++at) {
    if (call.ArgIs(at, "replace")) continue;
    return Error(fmt::format("ERR Unknown option given: {}", call.Arg(at)));
  }
  TRY(const std::string name, ParseLibraryName(call.Arg(code_at)));
  const Policy policy = code_at > 2 ? Policy::kReplace : Policy::kAppend;
  TRY(ScriptEngine::Use(call).libraries().Add(call, call.ArgsFrom(code_at), policy));
  return call.ReplyBulk(name);
}

// FUNCTION DELETE library
Status FunctionDelete(Call& call) {
  TRY(ScriptEngine::Use(call).libraries().Delete(call, call.Arg(2)));
  return call.ReplyOk();
}

// FUNCTION FLUSH [ASYNC|SYNC]
Status FunctionFlush(Call& call) {
  if (call.ArgCount() > 3) return TooManyArguments(call);
  if (!HasValidFlushMode(call)) return Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
  ScriptEngine::Use(call).libraries().Flush(call);
  return call.ReplyOk();
}

void WriteFunction(const Function& function, Reply& reply) {
  reply.Map(3);
  reply.Bulk("name");
  reply.Bulk(function.script.name);
  reply.Bulk("description");
  function.description ? reply.Bulk(*function.description) : reply.Null();
  reply.Bulk("flags");
  reply.Set(std::popcount(function.script.flags));
  for (size_t bit = 0; bit < kScriptFlagNames.size(); ++bit) {
    if ((function.script.flags >> bit & 1) != 0) reply.Simple(kScriptFlagNames[bit]);
  }
}

void WriteLibrary(std::string_view name, const Library& library, bool with_code, Reply& reply) {
  reply.Map(with_code ? 4 : 3);
  reply.Bulk("library_name");
  reply.Bulk(name);
  reply.Bulk("engine");
  reply.Bulk(kEngineName);
  reply.Bulk("functions");
  reply.Array(library.functions.size());
  for (const auto& [key, function] : library.functions) WriteFunction(function, reply);
  if (!with_code) return;
  reply.Bulk("library_code");
  reply.Bulk(library.source);
}

// FUNCTION LIST [LIBRARYNAME pattern] [WITHCODE]
Status FunctionList(Call& call) {
  bool with_code = false;
  std::optional<std::string_view> pattern;
  for (size_t at = 2; at < call.ArgCount(); ++at) {
    if (!with_code && call.ArgIs(at, "withcode")) {
      with_code = true;
    } else if (!pattern && call.ArgIs(at, "libraryname")) {
      if (++at == call.ArgCount()) return Error("ERR library name argument was not given");
      pattern = call.Arg(at);
    } else {
      return Error(fmt::format("ERR Unknown argument {}", call.Arg(at)));
    }
  }
  ScriptEngine::Use engine(call);
  TRY(engine.RefreshLibraries());
  const Reply::Mark start = call.reply().mark();
  size_t listed = 0;
  for (const auto& [name, library] : engine.libraries().all()) {
    if (pattern && !GlobMatch(*pattern, name, /*ignore_case=*/true)) continue;
    WriteLibrary(name, library, with_code, call.reply());
    ++listed;
  }
  call.reply().ArrayAt(start, listed);
  return Ok();
}

// FUNCTION DUMP
Status FunctionDump(Call& call) {
  ScriptEngine::Use engine(call);
  TRY(engine.RefreshLibraries());
  std::vector<std::string_view> sources;
  for (const auto& [name, library] : engine.libraries().all()) sources.push_back(library.source);
  return call.ReplyBulk(WriteLibraryPayload(sources));
}

Result<Policy> RestorePolicy(const Call& call) {
  if (call.ArgCount() > 4) return TooManyArguments(call);
  if (call.ArgCount() == 3 || call.ArgIs(3, "append")) return Policy::kAppend;
  if (call.ArgIs(3, "replace")) return Policy::kReplace;
  if (call.ArgIs(3, "flush")) return Policy::kFlush;
  return Error("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.");
}

// FUNCTION RESTORE payload [FLUSH|APPEND|REPLACE]
Status FunctionRestore(Call& call) {
  TRY(const Policy policy, RestorePolicy(call));
  TRY(const std::vector<std::string> sources,
      ReadLibraryPayload(call.Arg(2), call.settings().lua_memory_limit));
  const std::vector<std::string_view> views(sources.begin(), sources.end());
  TRY(ScriptEngine::Use(call).libraries().Add(call, views, policy));
  return call.ReplyOk();
}

// FUNCTION KILL
Status FunctionKill(Call& call) {
  TRY(call.state<Scripting>().Kill(ScriptKind::kFunction));
  return call.ReplyOk();
}

void WriteRunning(const SlowScript::Description& running, Reply& reply) {
  reply.Map(3);
  reply.Bulk("name");
  reply.Bulk(running.name);
  reply.Bulk("command");
  reply.Array(running.command.size());
  for (const std::string& word : running.command) reply.Bulk(word);
  reply.Bulk("duration_ms");
  reply.Integer((std::chrono::steady_clock::now() - running.started) /
                std::chrono::milliseconds(1));
}

// FUNCTION STATS
Status FunctionStats(Call& call) {
  const Scripting& scripting = call.state<Scripting>();
  const auto running = scripting.DescribeSlow(ScriptKind::kFunction);
  const ScriptStats stats = scripting.stats();
  Reply& reply = call.reply();
  reply.Map(2);
  reply.Bulk("running_script");
  running ? WriteRunning(*running, reply) : reply.Null();
  reply.Bulk("engines");
  reply.Map(1);
  reply.Bulk(kEngineName);
  reply.Map(2);
  reply.Bulk("libraries_count");
  reply.Integer(static_cast<int64_t>(stats.libraries));
  reply.Bulk("functions_count");
  reply.Integer(static_cast<int64_t>(stats.functions));
  return Ok();
}

constexpr uint32_t kUsesEngine = kAllShards | kNoScript;
constexpr uint32_t kWatchesScript = kNoScript | kWhileBusy | kWhileStale;

constexpr auto kCommands = std::to_array<Command>({
    {.name = "fcall",
     .run = FunctionCall<false>,
     .arity = -3,
     .flags = kUsesEngine | kRunsScript | kMayWrite,
     .family = Family::kScripting,
     .keys = CountedKeys(2),
     .reach = ReachBy<&ScriptRoutes::OfFunction>,
     .would_write = FunctionWouldWrite,
     .syntax = "function numkeys [key ...] [arg ...]",
     .summary = "Runs a function atomically."},
    {.name = "fcall_ro",
     .run = FunctionCall<true>,
     .arity = -3,
     .flags = kUsesEngine | kRunsScript | kReadOnly,
     .family = Family::kScripting,
     .keys = CountedKeys(2),
     .reach = ReachBy<&ScriptRoutes::OfFunction>,
     .would_write = FunctionWouldWrite,
     .syntax = "function numkeys [key ...] [arg ...]",
     .summary = "Runs a function that has the no-writes flag."},
    {.name = "function|load",
     .run = FunctionLoad,
     .arity = -3,
     .flags = kUsesEngine | kWrite | kGrows,
     .family = Family::kScripting,
     .syntax = "[REPLACE] code",
     .summary = "Stores a library of functions."},
    {.name = "function|delete",
     .run = FunctionDelete,
     .arity = 3,
     .flags = kUsesEngine | kWrite,
     .family = Family::kScripting,
     .syntax = "library",
     .summary = "Deletes a library."},
    {.name = "function|flush",
     .run = FunctionFlush,
     .arity = -2,
     .flags = kUsesEngine | kWrite,
     .family = Family::kScripting,
     .syntax = "[ASYNC|SYNC]",
     .summary = "Deletes every library."},
    {.name = "function|list",
     .run = FunctionList,
     .arity = -2,
     .flags = kUsesEngine,
     .family = Family::kScripting,
     .syntax = "[LIBRARYNAME pattern] [WITHCODE]",
     .summary = "Lists libraries and their functions."},
    {.name = "function|dump",
     .run = FunctionDump,
     .arity = 2,
     .flags = kUsesEngine,
     .family = Family::kScripting,
     .summary = "Returns every library in Redis's payload format."},
    {.name = "function|restore",
     .run = FunctionRestore,
     .arity = -3,
     .flags = kUsesEngine | kWrite | kGrows,
     .family = Family::kScripting,
     .syntax = "payload [FLUSH|APPEND|REPLACE]",
     .summary = "Stores all the libraries of a payload, or none."},
    {.name = "function|kill",
     .run = FunctionKill,
     .arity = 2,
     .flags = kWatchesScript,
     .family = Family::kScripting,
     .summary = "Stops the running function, unless it has written."},
    {.name = "function|stats",
     .run = FunctionStats,
     .arity = 2,
     .flags = kWatchesScript,
     .family = Family::kScripting,
     .summary = "Describes the running function, and counts libraries."},
});

}  // namespace

std::span<const Command> FunctionCommands() { return kCommands; }

}  // namespace holdfast
