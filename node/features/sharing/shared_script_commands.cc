// The subcommands of SCRIPT that change the caches of the whole group.

#include "node/command/call.h"
#include "node/features/scripting/script_engine.h"
#include "node/features/sharing/sharing.h"

namespace holdfast {
namespace {

// SCRIPT LOAD script
Status ScriptLoad(Call& call) { return call.state<Sharing>().LoadScript(call, call.Arg(2)); }

// SCRIPT FLUSH [ASYNC|SYNC]
Status ScriptFlush(Call& call) {
  if (!HasValidFlushMode(call)) return Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option");
  return call.state<Sharing>().FlushScripts(call);
}

constexpr uint32_t kUsesEngine = kAllShards | kNoScript;

constexpr Command kCommands[] = {
    {.name = "script|load",
     .run = ScriptLoad,
     .arity = 3,
     .flags = kUsesEngine | kWhileStale | kOwnThread,
     .family = Family::kScripting,
     .syntax = "script",
     .summary = "Caches a script on the whole group, and returns its SHA-1."},
    {.name = "script|flush",
     .run = ScriptFlush,
     .arity = -2,
     .flags = kUsesEngine | kOwnThread,
     .family = Family::kScripting,
     .syntax = "[ASYNC|SYNC]",
     .summary = "Empties the group's script caches."},
};

}  // namespace

std::span<const Command> SharedScriptCommands() { return kCommands; }

}  // namespace holdfast
