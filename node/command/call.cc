// Call: arguments, replies, waiting and surroundings.
#include "node/command/call.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text/long_double.h"
#include "base/text/number.h"
#include "node/features/acl/acl.h"
#include "node/command/client.h"
#include "node/features/cluster/redirects.h"
#include "node/command/command_table.h"
#include "node/command/min_replicas.h"
#include "node/engine/engine.h"
#include "node/engine/machine.h"
#include "node/command/routing.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "storage/types/long_string.h"

namespace holdfast {

Result<int64_t> Call::Integer(size_t at, std::string_view error) const {
  if (const std::optional<int64_t> value = ParseInteger(args_[at])) return *value;
  return error.empty() ? NotAnInteger() : Error(error);
}

Result<int64_t> Call::IntegerIn(size_t at, int64_t min, int64_t max, std::string_view error) const {
  TRY(const int64_t value, Integer(at, error));
  if (value >= min && value <= max) return value;
  if (!error.empty()) return Error(error);
  return Error(fmt::format("ERR value is out of range, value must between {} and {}", min, max));
}

Result<double> Call::Double(size_t at, std::string_view error) const {
  if (const std::optional<double> value = ParseDouble(args_[at])) return *value;
  return error.empty() ? NotAFloat() : Error(error);
}

Result<int64_t> Call::TimeoutMs(size_t at) const {
  const std::optional<long double> seconds = ParseLongDouble(args_[at]);
  if (!seconds) return Error("ERR timeout is not a float or out of range");
  const long double ms = std::ceil(*seconds * 1000);
  if (ms < 0) return Error("ERR timeout is negative");
  if (ms > static_cast<long double>(INT64_MAX - now_ms()))
    return Error("ERR timeout is out of range");
  return static_cast<int64_t>(ms);
}

Result<int> Call::Database(size_t at, std::string_view error) const {
  TRY(const int64_t db, IntegerIn(at, INT32_MIN, INT32_MAX, error));
  const int databases = settings().cluster_enabled ? 1 : settings().databases;
  if (db < 0 || db >= databases) return Error("ERR DB index is out of range");
  return static_cast<int>(db);
}

void Call::AddString(const Entry* entry) {
  if (entry == nullptr) {
    reply_.Null();
  } else if (const Object* object = entry->object()) {
    reply_.Bulk(static_cast<const LongString*>(object)->Pin());
  } else {
    reply_.Bulk(entry->string());
  }
}

Status Call::CheckReplyCount(uint64_t count) const {
  constexpr uint64_t kLeastElementBytes = 6;
  constexpr uint64_t kWhenUnlimited = uint64_t{4} << 30;
  const uint64_t limit = settings().client_output_buffer_limit.normal.hard_bytes;
  if (count <= (limit != 0 ? limit : kWhenUnlimited) / kLeastElementBytes) return Ok();
  return Error("ERR value is out of range: the reply would pass client-output-buffer-limit");
}

Status Call::Block(size_t first, size_t count, Type type, int64_t timeout_ms) {
  if (!CanWait()) return ReplyNullArray();
  if (again_) return Ok();
  auto waiter = std::make_shared<Waiter>();
  waiter->client = client_.shared_from_this();
  waiter->request = Request(command_, args_);
  waiter->type = type;
  waiter->timeout_ms = timeout_ms;
  waiter->shards = ShardsOf(node(), command_, args_);
  for (size_t at = first; at < first + count; ++at) waiter->places.push_back({OwnedKey(KeyAt(at))});
  EnqueueWaiter(work_, waiter);
  client_.BeginWait(std::move(waiter));
  return Ok();
}

void Call::ReplaceArg(size_t at, std::string_view value) {
  // No shard can run the command again while this work still has them all.
  if (CanWait() && !again_) client_.waiter()->request.Replace(at, value);
}

void Call::RunAgainAt(int64_t unix_ms) {
  if (CanWait()) SetAlarm(client_.waiter(), unix_ms - now_ms());
}

Call::Resume Call::Suspend() {
  INVARIANT(CanWait());
  client_.BeginWait(nullptr);
  return [client = client_.shared_from_this()](std::function<Status(Reply&)> answer) {
    client->Answer(std::move(answer));
  };
}

Status Call::Invoke(const Command& command, Args args, Reply& out) {
  const bool from_script = from_script_ || !command_.Has(kRunsQueue);
  const AclContext context = from_script ? AclContext::kScript : AclContext::kMulti;
  client_.report.last_command = &command_;  // For the ACL log.
  if (Status denial = node().acl().Check(client_, command, args, context); !denial.ok()) {
    return work_.Rejected(command, std::move(denial));
  }
  if (node().cluster() != nullptr && command_.family == Family::kScripting) {
    if (Status foreign = CheckScriptCall(*this, command, args); !foreign.ok()) {
      return work_.Rejected(command, std::move(foreign));
    }
  }
  // A flush must not reach the keys of a slot move.
  if (node().cluster() != nullptr && command.Has(kAllShards)) {
    if (Status refusal = CheckSlot(work_, client_, command, kNoSlot); !refusal.ok()) {
      return work_.Rejected(command, std::move(refusal));
    }
  }
  Call call(work_, client_, command, args, out);
  call.nested_ = true;
  call.from_script_ = from_script;
  return work_.ExecuteNested(call);
}

Status Call::Permits(const Command& command, Args args) const {
  return work_.node().acl().Check(client_, command, args, AclContext::kDryRun);
}

Result<const Command*> Call::Lookup(Args args) const {
  const CommandTable& table = work_.node().commands();
  if (const Command* command = table.Find(args)) return command;
  return table.WhyNotFound(args);
}

Status Call::MayWrite() const {
  TRY(work_.MayWrite());
  return MajoritySuffices(settings(), work_.node().machine().voters()) ? Ok() : NoReplicasError();
}

Status Call::MayGrow() { return work_.RoomAtStart(); }

int Call::db() const { return client_.db; }
int64_t Call::now_ms() const { return work_.now_ms(); }
int64_t Call::expiry_clock_ms() const { return client_.mirroring ? 0 : work_.now_ms(); }
bool Call::mirrored() const { return client_.mirroring; }
Random& Call::random() { return work_.worker().random(); }
const Settings& Call::settings() const { return work_.settings(); }
Node& Call::node() { return work_.node(); }

}  // namespace holdfast
