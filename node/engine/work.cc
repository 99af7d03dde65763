#include "node/engine/work.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "node/features/acl/acl.h"
#include "node/command/client.h"
#include "node/features/cluster/redirects.h"
#include "node/command/call.h"
#include "node/features/diagnostics/monitors.h"
#include "node/features/diagnostics/slow_log.h"
#include "node/features/locks/guard.h"
#include "node/features/locks/lock_table.h"
#include "node/engine/engine.h"
#include "node/features/pubsub/broker.h"
#include "node/engine/machine.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/features/diagnostics/trouble.h"
#include "replication/group.h"

namespace holdfast {
namespace {

// Reading the clock costs as much as a GET, so of quick commands only one in this many is timed.
// So are the first that many, since there would be no figure until then.
constexpr uint64_t kTimedOneIn = 64;
constexpr size_t kQuickMaxWords = 16;
constexpr int64_t kQuickUs = 1000;

}  // namespace

Work::Work(ShardWorker& worker, const ShardSet& held, const Ticket& ticket)
    : node_(worker.node()),
      worker_(worker),
      held_(held),
      ticket_(ticket),
      settings_(worker.settings()),
      now_ms_(UnixMs()) {
  if (node_.shard_count() == 1 && !held.empty()) {
    sole_shard_ = &node_.shard(0);
    sole_keyspace_ = &sole_shard_->keyspace();
  }
  const int64_t slow_us = settings_->slowlog_log_slower_than_us;
  times_all_ = (slow_us >= 0 && slow_us < kQuickUs) || node_.monitors().any() ||
               node_.trouble().profile().active();
  BeginTurns(false);
}

Work::~Work() {
  bool put_off = false;
  for (const int shard : held_) put_off = put_off || node_.shard(shard).blocked().has_put_off();
  EndTurns();
  if (put_off && !ticket_.paused && !ticket_.writes_paused) node_.ServePutOffWaiters(worker_);
}

void Work::BeginTurns(bool replaying) {
  const Settings& settings = *settings_;
  const bool announces =
      !replaying && (settings.notify_keyspace_events & (kKeyspaceChannel | kKeyeventChannel)) != 0;
  events_ = announces ? settings.notify_keyspace_events : 0;
  using enum Turn::Expiry;
  const Turn turn{.now_ms = now_ms_,
                  .expiry = replaying       ? kIgnore
                            : DeletesKeys() ? kDelete
                                            : kHide,
                  .usage = Usage(settings.maxmemory_policy, settings.lfu_log_factor,
                                 settings.lfu_decay_minutes, now_ms_),
                  .epoch = ticket_.epoch,
                  .settled_epoch = node_.marks().released()};
  holds_expiry_ = turn.expiry == kDelete && node_.machine().expiry_hold().ActiveAt(now_ms_);
  for (const int shard : held_) node_.shard(shard).BeginTurn(*this, turn);
}

void Work::EndTurns() {
  for (const int shard : held_) node_.shard(shard).EndTurn();
}

void Work::Renew() {
  EndTurns();
  now_ms_ = UnixMs();
  BeginTurns(false);
}

void Work::SetReplaying(bool replaying) {
  EndTurns();
  BeginTurns(replaying);
}

Shard& Work::Route(const Key& key) const {
  const int shard = node_.ShardOfSlot(key.slot());
  INVARIANT(held_.Has(shard));
  return node_.shard(shard);
}

Keyspace& Work::RouteKeyspace(const Key& key) const { return Route(key).keyspace(); }

std::vector<Keyspace*> Work::Keyspaces() const {
  std::vector<Keyspace*> keyspaces;
  for (const int shard : held_) keyspaces.push_back(&node_.shard(shard).keyspace());
  return keyspaces;
}

Status Work::MayWrite() const {
  if (!ticket_.leading) return ReadOnlyError();
  return ticket_.refusing ? node_.refusal() : Ok();
}

Status Work::MayGrow() { return settings_->maxmemory == 0 ? Ok() : node_.memory().MakeRoom(*this); }

bool Work::MayChangeUnasked() const {
  return DeletesKeys() && !node_.pause().writes() && !node_.marks().saturated();
}

inline Status Work::Admit(const Command& command, bool check_memory) {
  if (ticket_.loading && !held_.empty() && !command.Has(kWhileLoading)) return LoadingError();
  if (!command.Has(kWrite) || held_.empty()) return Ok();
  if (!ticket_.leading || ticket_.refusing) return MayWrite();
  return check_memory && command.Has(kGrows) ? MayGrow() : Ok();
}

inline Status Work::RunCounted(Call& call) {
  const Command& command = call.command();
  if (worker_.SampleDue()) node_.trouble().Sample(*this, call.client(), command, call.ArgsFrom(0));
  CommandStats& stats = worker_.stats().command(command.id);
  const bool quick = command.quick && !times_all_ && call.ArgCount() <= kQuickMaxWords;
  const uint64_t ordinal = stats.calls + 1;
  if (quick && ordinal % kTimedOneIn != 0 && ordinal > kTimedOneIn) {
    stats.calls = ordinal;
    Status status = call.Run();
    if (!status.ok()) stats.failed += 1;
    return status;
  }
  if (times_all_ && !command.Has(kRunsQueue)) node_.monitors().Feed(call);
  node_.trouble().CheckSize(*settings_, call.client(), command, call.ArgsFrom(0));
  const size_t reply_before = call.reply().size();
  const int64_t start = MonotonicNs();
  Status status = call.Run();
  const int64_t ns = MonotonicNs() - start;
  if (const auto blocked =
          !command.quick && call.client().waiting ? call.client().waiter() : nullptr) {
    blocked->uncounted = true;
    blocked->first_run_ns = ns;
  } else {
    stats.calls += 1;
    stats.AddTime(ns, quick && ordinal > kTimedOneIn ? kTimedOneIn : 1,
                  settings_->latency_tracking);
  }
  if (!status.ok()) stats.failed += 1;
  node_.slow_log().Consider(*settings_, call, ns / 1000);
  if (times_all_) {
    // EXEC follows its commands, where a script comes before its own.
    if (command.Has(kRunsQueue)) node_.monitors().Feed(call);
    node_.trouble().Charge(*this, call.client(), command, call.ArgsFrom(0), ns,
                           call.reply().size() - reply_before);
  }
  return status;
}

Status Work::Rejected(const Command& command, Status error) {
  worker_.stats().command(command.id).rejected += 1;
  return CountedNested(std::move(error));
}

Status Work::CountedNested(Status error) {
  worker_.stats().AddError(error.message());
  return nested_error_ = std::move(error);
}

void Work::Execute(Client& client, const Command& command, Args args, Reply& reply,
                   const Key* first_key) {
  const Reply::Mark start = reply.mark();
  Status status = Admit(command, true);
  if (command.Has(kMayWrite | kRunsQueue)) room_at_start_ = MayGrow();
  if (status.ok()) {
    client_ = &client;
    Call call(*this, client, command, args, reply, first_key);
    status = RunCounted(call);
    client_ = nullptr;
  } else {
    worker_.stats().command(command.id).rejected += 1;
  }
  if (!status.ok()) {
    reply.Rewind(start);
    reply.Error(status.message());
    NoteFailure(client, command);
    // A script that fails by a command's error adds its own name to it. That is still one error.
    if (nested_error_.ok() || !status.message().starts_with(nested_error_.message())) {
      worker_.stats().AddError(status.message());
    }
  }
  nested_error_ = Ok();
  ServeBlocked();
}

void Work::ExecuteShare(Client& client, const Command& command, Args args, Reply& reply,
                        const Key& key) {
  const Reply::Mark start = reply.mark();
  Status status = Admit(command, false);
  client_ = &client;
  if (worker_.SampleDue()) node_.trouble().Sample(*this, client, command, args);
  const size_t reply_before = reply.size();
  const int64_t start_ns = times_all_ ? MonotonicNs() : 0;
  if (status.ok()) status = Call(*this, client, command, args, reply, &key).Run();
  if (times_all_) {
    node_.trouble().Charge(*this, client, command, args, MonotonicNs() - start_ns,
                           reply.size() - reply_before);
  }
  client_ = nullptr;
  if (!status.ok()) {
    reply.Rewind(start);
    reply.Error(status.message());
  }
  ServeBlocked();
}

Status Work::ExecuteNested(Call& call) {
  if (Status refusal = Admit(call.command(), false); !refusal.ok()) {
    return Rejected(call.command(), std::move(refusal));
  }
  const Reply::Mark start = call.reply().mark();
  Status status = RunCounted(call);
  call.client().report.commands += 1;
  if (status.ok()) return status;
  call.reply().Rewind(start);
  return CountedNested(std::move(status));
}

bool Work::RunAgain(Waiter& waiter, Reply& reply) {
  Client& client = *waiter.client;
  const Command& command = waiter.request.command();
  reply.set_resp3(client.resp3);
  Call call(*this, client, command, waiter.request.args(), reply);
  call.RunsAgain();
  client_ = &client;
  Status status = node_.acl().Check(client, command, waiter.request.args(), AclContext::kTopLevel);
  if (status.ok() && node_.cluster() != nullptr) {
    status = CheckSlot(*this, client, command, SlotOfRequest(command, waiter.request.args()));
  }
  if (status.ok()) status = Admit(command, false);
  const bool rejected = !status.ok() && std::exchange(waiter.uncounted, false);
  if (status.ok()) status = call.Run();
  client_ = nullptr;
  if (!status.ok()) {
    reply.Clear();
    reply.Error(status.message());
    worker_.stats().AddError(status.message());
    CommandStats& stats = worker_.stats().command(command.id);
    (rejected ? stats.rejected : stats.failed) += 1;
  }
  return !reply.empty();
}

Hold Work::HoldSoFar() const {
  Hold hold;
  if (!ticket_.leading || held_.empty()) return hold;
  for (const int shard : held_) {
    hold.released = std::max(hold.released, node_.shard(shard).keyspace().epoch_consulted());
  }
  if (must_commit_ != 0 && must_commit_ > node_.marks().committed()) {
    hold.committed = must_commit_;
    if (settings_->appendfsync != AppendFsync::kAlways) node_.group().SyncSoon();
  }
  // Checked after the reads. Without a lease, only a commit can show that this node still led.
  if (!node_.group().HoldsLease()) {
    hold.committed = ticket_.epoch;
    worker_.WakeLogSoon();
    node_.group().SyncSoon();
  }
  return hold;
}

Hold Work::TakeHold() {
  const Hold hold = HoldSoFar();
  must_commit_ = 0;
  for (const int shard : held_) node_.shard(shard).keyspace().ForgetConsulted();
  return hold;
}

void Work::Publish(std::string_view event, const Key& key) {
  if (key.db < 0 || !node_.broker().MayBeHeard()) return;
  // An event may come before the change that it announces, which will be in this same epoch.
  Hold hold = HoldSoFar();
  if (ticket_.leading && ticket_.logging) {
    hold.released = ticket_.epoch;
    worker_.WakeLogSoon();
  }
  if ((events_ & kKeyspaceChannel) != 0) {
    node_.broker().Publish(Space::kChannels, fmt::format("__keyspace@{}__:{}", key.db, key.name),
                           event, hold);
  }
  if ((events_ & kKeyeventChannel) != 0) {
    node_.broker().Publish(Space::kChannels, fmt::format("__keyevent@{}__:{}", key.db, event),
                           key.name, hold);
  }
}

void Work::TellClients() {
  if (std::exchange(flushed_, false)) {
    for (const int shard : held_) node_.shard(shard).tracked().Clear();
    node_.trackers().InvalidateAll();
  }
  while (std::exchange(keys_ready_, false)) {
    BlockedTable::Serve(*this);
    for (const int shard : held_) node_.shard(shard).locks().Serve(*this);
  }
}

void Work::ServeSockets() { worker_.loop().RunReady(); }

}  // namespace holdfast
