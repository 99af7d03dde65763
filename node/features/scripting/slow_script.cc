#include "node/features/scripting/slow_script.h"

#include <fmt/core.h>

namespace holdfast {

Status BusyError(ScriptKind kind) {
  return Error(fmt::format(
      "BUSY Redis is busy running a script. You can only call {} KILL or SHUTDOWN NOSAVE.",
      kind == ScriptKind::kEval ? "SCRIPT" : "FUNCTION"));
}

void SlowScript::Begin(Description description, bool has_written) {
  const std::lock_guard lock(mutex_);
  running_ = std::move(description);
  has_written_ = has_written;
  killed_ = false;
}

void SlowScript::End() {
  const std::lock_guard lock(mutex_);
  running_.reset();
}

bool SlowScript::killed() const {
  const std::lock_guard lock(mutex_);
  return killed_;
}

bool SlowScript::BeginWriting() {
  const std::lock_guard lock(mutex_);
  has_written_ = !killed_;
  return has_written_;
}

Status SlowScript::Kill(ScriptKind kind) {
  const std::lock_guard lock(mutex_);
  if (!running_) return Error(ErrorCode::kNotRunning, "NOTBUSY No scripts in execution right now.");
  if (has_written_) {
    return Error(
        "UNKILLABLE Sorry the script already executed write commands against the dataset. You can "
        "either wait the script termination or kill the server in a hard way using the SHUTDOWN "
        "NOSAVE command.");
  }
  if (kind != running_->kind) return BusyError(running_->kind);
  killed_ = true;
  return Ok();
}

std::optional<SlowScript::Description> SlowScript::Describe() const {
  const std::lock_guard lock(mutex_);
  return running_;
}

}  // namespace holdfast
