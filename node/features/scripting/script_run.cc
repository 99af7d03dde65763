#include "node/features/scripting/script_run.h"

#include <fmt/core.h>

#include "node/command/client.h"
#include "node/command/dispatcher.h"
#include "node/command/paused_requests.h"
#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "node/features/scripting/conversion.h"
#include "node/features/scripting/sandbox.h"
#include "node/features/scripting/shebang.h"
#include "node/logging/log.h"

namespace holdfast {
namespace {

constexpr size_t kFirstKey = 3;
// Until then a script has its thread to itself.
constexpr std::chrono::milliseconds kSlowAfter{5};
constexpr std::chrono::milliseconds kServiceInterval{1};

Status Killed() { return Error("ERR Script killed by user with SCRIPT KILL..."); }

}  // namespace

ScriptRun::ScriptRun(Call& call, const Script& script, SlowScript& slow, CommandBuffers& buffers)
    : call_(call),
      script_(script),
      slow_script_(slow),
      buffers_(buffers),
      callers_db_(call.db()),
      next_service_(started_ + kSlowAfter) {
  set_resp3(false);
}

ScriptRun::~ScriptRun() {
  if (busy_) call_.client().dispatcher.availability().SetBusy(Ok());
  if (stall_ != 0) call_.client().dispatcher.availability().EndStall(stall_);
  if (slow_) slow_script_.End();
  if (call_.db() != callers_db_) call_.client().db = callers_db_;
  buffers_.reply.Clear();
  buffers_.flattened_reply = std::string();
}

ScriptRun& ScriptRun::Of(lua_State* lua) {
  Supervisor* supervisor = Interpreter::Of(lua).supervisor();
  // Much quicker than a dynamic_cast.
  if (supervisor == nullptr || typeid(*supervisor) != typeid(ScriptRun)) {
    luaL_error(lua, "only a running script can call this");
  }
  return *static_cast<ScriptRun*>(supervisor);
}

Status ScriptRun::Execute(Sandbox& sandbox, size_t key_count, bool read_only_command) {
  TRY(Admit(read_only_command));
  Interpreter& interpreter = sandbox.interpreter();
  buffers_.reply.set_limit(interpreter.memory_limit());
  const Args keys = call_.ArgsFrom(kFirstKey).first(key_count);
  const Args others = call_.ArgsFrom(kFirstKey + key_count);
  const Status status = script_.kind == ScriptKind::kEval
                            ? sandbox.RunScript(script_.function, keys, others, *this)
                            : sandbox.RunFunction(script_.function, keys, others, *this);
  if (status.ok()) return WriteValue(interpreter, *this, buffers_.reply.resp3(), call_.reply());
  if (interpreter.error_place().empty()) return Error(TrimLineBreaks(status.message()));
  return Error(fmt::format("{} script: {}, on {}.", status.message(), script_.name,
                           interpreter.error_place()));
}

Status ScriptRun::Admit(bool read_only_command) {
  if ((script_.flags & kNoCluster) != 0 && call_.settings().cluster_enabled) {
    return Error("ERR Can not run script on cluster, 'no-cluster' flag is set.");
  }
  read_only_ = read_only_command || (script_.flags & kNoWrites) != 0;
  if ((script_.flags & (kUndeclared | kNoWrites)) != 0) return Ok();
  if (read_only_command) {
    return Error("ERR Can not execute a script with write flag using *_ro command.");
  }
  TRY(call_.MayWrite());
  return (script_.flags & kAllowOom) != 0 ? Ok() : call_.MayGrow();
}

Result<const Command*> ScriptRun::Authorize(Args args) {
  const Result<const Command*> found = call_.Lookup(args);
  if (!found.ok()) {
    return Error(found.status().code() == ErrorCode::kWrongArity
                     ? "ERR Wrong number of args calling Redis command from script"
                     : "ERR Unknown Redis command called from script");
  }
  const Command& command = **found;
  if (Status refusal = Refusal(command); !refusal.ok()) {
    return call_.Reject(command, std::move(refusal));
  }
  return &command;
}

Status ScriptRun::Refusal(const Command& command) {
  if (command.Has(kNoScript)) return Error("ERR This Redis command is not allowed from script");
  if (read_only_ && CountsAsWrite(command)) {
    return Error("ERR Write commands are not allowed from read-only scripts.");
  }
  // Once a script has written, the memory limit must not leave it half done.
  if (!command.Has(kWrite) || has_written_) return Ok();
  TRY(call_.MayWrite());
  return command.Has(kGrows) && (script_.flags & kUndeclared) != 0 ? call_.MayGrow() : Ok();
}

Result<std::string_view> ScriptRun::Invoke(lua_State* lua, Args args) {
  TRY(const Command* command, Authorize(args));
  // A loop over such commands runs few instructions in a long time.
  if (!command->quick) Interpreter::Of(lua).Checkpoint(lua);
  if (command->Has(kWrite) && !has_written_ && call_.Permits(*command, args).ok()) {
    if (slow_ && !slow_script_.BeginWriting()) Interpreter::Of(lua).Stop(lua, Killed());
    has_written_ = true;
  }
  Reply& reply = buffers_.reply;
  reply.Clear();
  TRY(call_.Invoke(*command, args, reply));
  if (reply.overflowed() || reply.size() > reply.limit()) {
    return Error("ERR The command's reply is longer than lua-memory-limit");
  }
  const std::string_view copied = reply.CopiedSince({});
  if (copied.size() == reply.size()) return copied;
  return std::string_view(buffers_.flattened_reply = reply.ToString());
}

Status ScriptRun::Check() {
  const Clock::time_point now = Clock::now();
  if (now < next_service_) return Ok();
  if (!slow_) BecomeSlow();
  const int64_t threshold_ms = call_.settings().busy_reply_threshold_ms;
  const auto elapsed = std::chrono::duration_cast<std::chrono::milliseconds>(now - started_);
  if (!busy_ && threshold_ms > 0 && elapsed.count() >= threshold_ms) BecomeBusy(elapsed);
  // Requests that were already waiting for the shards start again, and so get BUSY too.
  Engine& engine = call_.work().engine();
  if (busy_ && engine.scheduler().WithdrawQueued(call_.work().worker())) engine.NoteProgress();
  // Another shard's overdue script may have ended.
  Availability& availability = call_.client().dispatcher.availability();
  if (busy_ && !availability.busy()) availability.SetBusy(BusyError(script_.kind));
  call_.work().worker().loop().RunReady();
  next_service_ = Clock::now() + kServiceInterval;
  return slow_script_.killed() ? Killed() : Ok();
}

void ScriptRun::BecomeSlow() {
  slow_ = true;
  SlowScript::Description description{script_.kind, script_.name, {}, started_};
  if (script_.kind == ScriptKind::kFunction) {
    description.command.assign(call_.ArgsFrom(0).begin(), call_.ArgsFrom(0).end());
  }
  slow_script_.Begin(std::move(description), has_written_);
  if (const Work& work = call_.work(); !work.held().HasAll(work.engine().all_shards())) {
    stall_ = call_.client().dispatcher.availability().BeginStall(work.held());
  }
}

void ScriptRun::BecomeBusy(Clock::duration elapsed) {
  busy_ = true;
  LogWarning(fmt::format("Script {} is still running after {} ms; other clients now get BUSY",
                         script_.name, elapsed / std::chrono::milliseconds(1)));
  call_.client().dispatcher.availability().SetBusy(BusyError(script_.kind));
  call_.work().engine().NoteProgress();  // For those who wait out the stall.
}

ScriptRun::RandomState& ScriptRun::random() {
  if (!random_) Seed(static_cast<uint32_t>(call_.random().Next()));
  return *random_;
}

// As srand48 does.
void ScriptRun::Seed(uint32_t seed) {
  random_ = {0x330e, static_cast<uint16_t>(seed), static_cast<uint16_t>(seed >> 16)};
}

}  // namespace holdfast
