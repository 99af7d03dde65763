#include "node/command/runner.h"

#include "base/clock.h"
#include "node/command/blocked_command.h"
#include "node/command/call.h"
#include "node/command/client.h"
#include "node/engine/shard_worker.h"

namespace holdfast {
namespace {

// Reading the clock costs as much as a GET, so of quick commands only one in this many is timed.
// So are the first that many, since there would be no figure until then.
constexpr uint64_t kTimedOneIn = 64;
constexpr size_t kQuickMaxWords = 16;
constexpr int64_t kQuickUs = 1000;

bool EvenQuickCallsMayBeSlow(const Settings& settings) {
  return settings.slowlog_log_slower_than_us >= 0 && settings.slowlog_log_slower_than_us < kQuickUs;
}

}  // namespace

Runner::Runner(Dispatcher& dispatcher, Work& work)
    : dispatcher_(dispatcher),
      work_(work),
      own_(dispatcher.of_worker(work.worker().index())),
      times_all_(EvenQuickCallsMayBeSlow(work.settings()) ||
                 dispatcher.observers().want_every_call()) {
  if (own_.settings_version != work.worker().settings_version()) {
    own_.settings_version = work.worker().settings_version();
    own_.calls_until_sample = 1;
  }
}

inline Status Runner::Admit(const Command& command, bool check_memory) {
  const Ticket& ticket = work_.ticket();
  if (work_.held().empty()) return Ok();
  if (ticket.loading && !command.Has(kWhileLoading)) return LoadingError();
  if (!command.Has(kWrite)) return Ok();
  if (!ticket.leading || ticket.refusing) return work_.MayWrite();
  return check_memory && command.Has(kGrows) ? work_.MayGrow() : Ok();
}

inline void Runner::Sample(Call& call) {
  if (--own_.calls_until_sample != 0) return;
  CommandSampler* sampler = dispatcher_.observers().sampler();
  own_.calls_until_sample = sampler != nullptr ? sampler->Sample(call) : INT64_MAX;
}

inline Status Runner::RunCounted(Call& call) {
  Sample(call);
  const Command& command = call.command();
  CommandStats& counts = stats().command(command.id);
  const bool quick = command.quick && !times_all_ && call.ArgCount() <= kQuickMaxWords;
  const uint64_t ordinal = counts.calls + 1;
  if (!quick || ordinal <= kTimedOneIn) return RunTimed(call, 1);
  if (ordinal % kTimedOneIn == 0) return RunTimed(call, kTimedOneIn);
  counts.calls = ordinal;
  Status status = call.Run(work_.spares_expired());
  if (!status.ok()) counts.failed += 1;
  return status;
}

Status Runner::RunTimed(Call& call, uint64_t weight) {
  const std::span<CommandObserver* const> observers = dispatcher_.observers().all();
  for (CommandObserver* observer : observers) observer->Starts(call);
  const size_t reply_before = call.reply().size();
  const int64_t start = MonotonicNs();
  Status status = call.Run(work_.spares_expired());
  const Measured measured{MonotonicNs() - start, call.reply().size() - reply_before,
                          Measured::Extent::kOrdinary, weight};

  CommandStats& counts = stats().command(call.command().id);
  const Client& client = call.client();
  if (const auto blocked = !call.command().quick && client.waiting ? client.waiter() : nullptr) {
    blocked->uncounted = true;
    blocked->first_run_ns = measured.ns;
  } else {
    counts.calls += 1;
    counts.AddTime(measured.ns, weight, work_.settings().latency_tracking);
  }
  if (!status.ok()) counts.failed += 1;
  for (CommandObserver* observer : observers) observer->Ran(call, measured);
  return status;
}

void Runner::Execute(Client& client, const Command& command, Args args, Reply& reply,
                     const Key* first_key) {
  const Reply::Mark start = reply.mark();
  Status status = Admit(command, true);
  if (command.Has(kMayWrite | kRunsQueue)) room_at_start_ = work_.MayGrow();
  if (status.ok()) {
    work_.set_session(&client);
    Call call = MakeCall(client, command, args, reply, first_key);
    status = RunCounted(call);
    work_.set_session(nullptr);
  } else {
    stats().command(command.id).rejected += 1;
  }
  if (!status.ok()) {
    reply.Rewind(start);
    reply.Error(status.message());
    client.NoteFailure(command);
    // A script that fails by a command's error adds its own name to it. That is still one error.
    if (nested_error_.ok() || !status.message().starts_with(nested_error_.message())) {
      stats().AddError(status.message());
    }
  }
  nested_error_ = Ok();
  work_.ServeBlocked();
}

void Runner::Refuse(Client& client, const Command& command, const Status& error, Reply& reply) {
  if (command.Has(kRunsQueue)) client.EndTransaction();
  client.NoteFailure(command);
  stats().command(command.id).rejected += 1;
  stats().AddError(error.message());
  reply.Error(error.message());
}

void Runner::ExecuteShare(Client& client, const Command& command, Args args, Reply& reply,
                          const Key& key) {
  const Reply::Mark start = reply.mark();
  Status status = Admit(command, false);
  work_.set_session(&client);
  Call call = MakeCall(client, command, args, reply, &key);
  Sample(call);
  const size_t reply_before = reply.size();
  const int64_t start_ns = times_all_ ? MonotonicNs() : 0;
  if (status.ok()) status = call.Run(work_.spares_expired());
  if (times_all_) {
    const Measured measured{MonotonicNs() - start_ns, reply.size() - reply_before,
                            Measured::Extent::kShare};
    for (CommandObserver* observer : dispatcher_.observers().all()) observer->Ran(call, measured);
  }
  work_.set_session(nullptr);
  if (!status.ok()) {
    reply.Rewind(start);
    reply.Error(status.message());
  }
  work_.ServeBlocked();
}

void Runner::CountShares(Client& client, const Command& command, Args args, Reply& reply,
                         int64_t ns) {
  CommandStats& counts = stats().command(command.id);
  counts.calls += 1;
  counts.AddTime(ns, 1, work_.settings().latency_tracking);
  Call call = MakeCall(client, command, args, reply);
  for (CommandObserver* observer : dispatcher_.observers().all()) {
    observer->Starts(call);
    observer->Ran(call, {.ns = ns, .extent = Measured::Extent::kSumOfShares});
  }
}

void Runner::CountHit(Client& client, const Command& command, Args args, Reply& reply,
                      const Key& key) {
  Call call = MakeCall(client, command, args, reply, &key);
  Sample(call);
  stats().command(command.id).calls += 1;
  stats().Add(Counter::kHits);
}

Status Runner::ExecuteNested(Call& call) {
  if (Status refusal = Admit(call.command(), false); !refusal.ok()) {
    return RejectNested(call.command(), std::move(refusal));
  }
  const Reply::Mark start = call.reply().mark();
  Status status = RunCounted(call);
  if (Client& client = call.client(); client.scattered) {
    ++nested_count_;
  } else {
    client.report.commands += 1;
  }
  if (status.ok()) return status;
  call.reply().Rewind(start);
  return CountNested(std::move(status));
}

Status Runner::RejectNested(const Command& command, Status error) {
  stats().command(command.id).rejected += 1;
  return CountNested(std::move(error));
}

Status Runner::CountNested(Status error) {
  stats().AddError(error.message());
  return nested_error_ = std::move(error);
}

bool Runner::RunAgain(BlockedCommand& blocked, Reply& reply) {
  Client& client = *blocked.client;
  const Command& command = blocked.request.command();
  const Args args = blocked.request.args();
  reply.set_resp3(client.resp3);
  Call call = MakeCall(client, command, args, reply);
  call.RunsAgain();

  work_.set_session(&client);
  Status status = dispatcher_.CheckPermission(client, command, args, Origin::kTopLevel);
  if (SlotFilter* slots = dispatcher_.slot_filter(); status.ok() && slots != nullptr) {
    status = slots->CheckAgain(work_, client, command, args);
  }
  if (status.ok()) status = Admit(command, false);
  const bool rejected = !status.ok() && std::exchange(blocked.uncounted, false);
  if (status.ok()) status = call.Run(work_.spares_expired());
  work_.set_session(nullptr);

  if (!status.ok()) {
    reply.Clear();
    reply.Error(status.message());
    stats().AddError(status.message());
    CommandStats& counts = stats().command(command.id);
    (rejected ? counts.rejected : counts.failed) += 1;
  }
  return !reply.empty();
}

}  // namespace holdfast
