#include "node/command/call.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text/long_double.h"
#include "base/text/number.h"
#include "node/command/blocked_command.h"
#include "node/command/client.h"
#include "node/command/command_table.h"
#include "node/command/min_replicas.h"
#include "node/command/routing.h"
#include "node/command/runner.h"
#include "node/engine/shard.h"
#include "storage/types/long_string.h"

namespace holdfast {

namespace {

// Lets writes find the shards of a waiter whose keys may lie on several.
void Link(BlockedCommand& blocked, const Dispatcher& dispatcher) {
  const Command& command = blocked.request.command();
  if (dispatcher.engine().shard_count() == 1 || dispatcher.slot_filter() != nullptr ||
      command.one_key) {
    return;
  }
  KeyList keys;
  command.FindKeys(blocked.request.args(), keys);
  blocked.linked = keys.positions.size() != 1;
  // A key that it does not wait for is its destination.
  if (keys.positions.size() > blocked.places.size()) {
    blocked.destination_hash = HashBytes(blocked.request.args()[keys.positions.back()]);
  }
}

// A script's shards come from reading its code. A mistake in that must not stop the process.
bool HasShardsFor(const Dispatcher& dispatcher, const Work& work, const Command& command, Args args,
                  const Key& first_key) {
  const Engine& engine = work.engine();
  if (work.held().size() == engine.shard_count()) return true;
  return command.one_key ? work.held().Has(engine.ShardOfSlot(first_key.slot()))
                         : work.held().HasAll(ShardsOf(dispatcher, command, args));
}

}  // namespace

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
    reply_.Bulk(entry->string(), static_cast<const LongString*>(object)->Pin());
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

Status Call::Block(size_t first, size_t count, Type type, int64_t timeout_ms,
                   const BlockOptions& options) {
  if (!CanWait()) return ReplyNullArray();
  if (again_) return Ok();
  auto blocked = std::make_shared<BlockedCommand>(client_, command_, args_, timeout_ms);
  blocked->type = type;
  blocked->runs_without_key = options.runs_without_key;
  blocked->blocks_line = options.blocks_line;
  blocked->write_timeout = options.write_timeout;
  for (size_t at = first; at < first + count; ++at)
    blocked->places.push_back({OwnedKey(KeyAt(at))});
  Link(*blocked, runner_.dispatcher());
  EnqueueWaiter(work_, blocked);
  client_.BeginWait(std::move(blocked));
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
  const Dispatcher& dispatcher = runner_.dispatcher();
  const bool from_script = from_script_ || !command_.Has(kRunsQueue);
  // For the record of a refusal.
  if (client_.report.last_command != &command_) client_.report.last_command = &command_;
  Status allowed = dispatcher.CheckPermission(client_, command, args,
                                              from_script ? Origin::kScript : Origin::kMulti);
  if (allowed.ok() && dispatcher.slot_filter() != nullptr) {
    allowed = dispatcher.slot_filter()->CheckNested(*this, command, args);
  }
  if (!allowed.ok()) return Reject(command, std::move(allowed));

  const Key key = command.one_key ? Key(db(), args[1]) : Key();
  if (from_script && !HasShardsFor(dispatcher, work_, command, args, key)) {
    return Reject(command, Error("ERR The script reached a shard that it was not given"));
  }
  Call call = runner_.MakeCall(client_, command, args, out, command.one_key ? &key : nullptr);
  call.nested_ = true;
  call.from_script_ = from_script;
  return runner_.ExecuteNested(call);
}

Status Call::Permits(const Command& command, Args args) const {
  return runner_.dispatcher().CheckPermission(client_, command, args, Origin::kDryRun);
}

Status Call::CheckLoginIsCurrent() const {
  const PermissionFilter* filter = runner_.dispatcher().permission_filter();
  return filter != nullptr ? filter->CheckLoginIsCurrent(client_) : Ok();
}

Status Call::Reject(const Command& command, Status error) {
  return runner_.RejectNested(command, std::move(error));
}

Result<bool> Call::ConditionHolds(const Command& command, Args args) {
  Call call = runner_.MakeCall(client_, command, args, reply_);
  call.nested_ = true;
  return command.condition(call);
}

Result<const Command*> Call::Lookup(Args args) const {
  if (const Command* command = commands().Find(args)) return command;
  return commands().WhyNotFound(args);
}

Status Call::MayWrite() const {
  TRY(work_.MayWrite());
  const int voters = runner_.dispatcher().availability().voters();
  return MajoritySuffices(settings(), voters) ? Ok() : NoReplicasError();
}

Status Call::MayGrow() { return runner_.room_at_start(); }

const CommandTable& Call::commands() const { return runner_.dispatcher().commands(); }
int64_t Call::expiry_clock_ms() const { return client_.mirroring ? 0 : work_.now_ms(); }
bool Call::mirrored() const { return client_.mirroring; }
const Settings& Call::settings() const { return work_.settings(); }

Status Call::RunSparingExpired() {
  if (!command_.Has(kReadOnly) || command_.Has(kUsesExpired)) return command_.run(*this);
  const std::vector<Keyspace*> keyspaces = work_.Keyspaces();
  if (keyspaces.empty()) return command_.run(*this);
  const Turn::Expiry before = keyspaces.front()->turn().expiry;
  for (Keyspace* keyspace : keyspaces) keyspace->set_expiry(Turn::Expiry::kHide);
  Status status = command_.run(*this);
  for (Keyspace* keyspace : keyspaces) keyspace->set_expiry(before);
  return status;
}

}  // namespace holdfast
