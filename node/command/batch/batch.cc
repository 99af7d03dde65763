#include "node/command/batch/batch.h"

#include <algorithm>

#include "base/text/number.h"
#include "node/command/batch/batch_shortcut.h"
#include "node/command/batch/prefetch.h"
#include "node/command/batch/scatter_queue.h"
#include "node/command/client.h"
#include "node/command/paused_requests.h"
#include "node/command/routing.h"
#include "node/command/runner.h"
#include "node/command/transaction.h"
#include "node/config/keyspace_events.h"
#include "node/engine/blocking.h"
#include "node/engine/shard_worker.h"

namespace holdfast {
namespace {

constexpr size_t kMaxSteps = 256;
// A scatter cannot stop when its replies grow long, so it takes few commands that could do that.
constexpr int kMaxSlowSteps = 32;
constexpr size_t kStopAtReplyBytes = size_t{1} << 20;
// Up to this many words, taking idle shards is cheaper than waking their threads.
constexpr size_t kTakeUpToWords = 128;
constexpr size_t kBriefWords = 4096;
constexpr size_t kBriefBytes = size_t{256} << 10;
constexpr size_t kKeptWords = 4096;

// An MSET with a key but no value has to fail as a whole.
bool Divides(const Command& command, Args args) {
  return command.scatter != Scatter::kNo && (args.size() - 1) % command.keys.step == 0;
}

// Where the key that is worth prefetching stands, or 0.
size_t FirstKeyAt(const Command& command, Args args) {
  if (command.keys.first == 1) return args.size() > 1 ? 1 : 0;
  if (command.keys.first == 2) return args.size() > 2 ? 2 : 0;
  if (!command.Has(kRunsScript)) return 0;
  const size_t first = static_cast<uint8_t>(command.keys.count_at) + 1;
  return args.size() > first && ParseInteger(args[first - 1]) > 0 ? first : 0;
}

}  // namespace

Batch::Batch(Dispatcher& dispatcher, ShardWorker& worker)
    : dispatcher_(dispatcher),
      engine_(dispatcher.engine()),
      filtered_(dispatcher.slot_filter() != nullptr) {
  home = &worker;
  withdrawable = true;
}

bool Batch::Reset() {
  if (words_.views.capacity() > kKeptWords) return false;
  words_.views.clear();
  words_.unquoted.clear();
  steps_.clear();
  shards = {};
  flags_ = 0;
  slow_steps_ = 0;
  may_take_long_ = must_borrow_ = meets_waiters_ = false;
  reach_version_.reset();
  executed_ = queued_ = 0;
  hold_ = {};
  return true;
}

bool Batch::Add(const Client& client, const Command& command, size_t first_word, size_t input_end) {
  Step& step = steps_.emplace_back();
  step.command = &command;
  step.first_word = static_cast<uint32_t>(first_word);
  step.word_count = static_cast<uint32_t>(words_.views.size() - first_word);
  step.input_end = input_end;
  if (const size_t at = FirstKeyAt(command, ArgsOf(step)); at != 0) {
    // Field by field, since copying a Key that has just been made stalls the processor.
    step.key.name = words_.views[first_word + at];
    step.key.hash = HashBytes(step.key.name);
    step.key.db = client.db;
  }
  flags_ |= command.flags & ~(kBlocking | kOwnThread);
  // EXEC needs its own thread only for a queue from before this batch, which may hold any command.
  if (command.Has(kOwnThread) && (!command.Has(kRunsQueue) || client.transaction != nullptr)) {
    flags_ |= kOwnThread;
  }
  if (command.one_key) {
    step.shard = engine_.shard_count() == 1 ? 0 : engine_.ShardOfSlot(step.key.slot());
    shards.Add(step.shard);
  } else if (command.NeedsShards()) {
    Route(client, step);
  }
  if (filtered_) FindSlot(client, step);
  if (!command.quick) {
    ++slow_steps_;
    may_take_long_ = may_take_long_ || command.scatter == Scatter::kNo;
  }
  if (command.Has(kBlocking)) {
    const bool seldom = command.Has(kSeldomBlocks);
    if (!seldom || step.word_count > 2) flags_ |= kBlocking;
    if (!seldom) return false;
  }
  return steps_.size() < kMaxSteps && slow_steps_ < kMaxSlowSteps;
}

bool Batch::brief() const {
  return !may_take_long_ && words_.views.size() <= kBriefWords &&
         steps_.back().input_end <= kBriefBytes;
}

bool Batch::repeatable() const {
  constexpr uint32_t kLeavesTrace = kWrite | kMayWrite | kMayReplicate | kRunsScript | kUsesExpired;
  return shards.size() == 1 || (flags_ & kLeavesTrace) == 0;
}

ShardSet Batch::RouteRequest(const Command& command, Args args) {
  if (!command.Has(kRunsScript)) return ShardsOf(dispatcher_, command, args);
  if (!reach_version_) reach_version_ = dispatcher_.reach_version();
  const ScriptReach reach = ReachOfScript(dispatcher_, home->index(), command, args);
  must_borrow_ = must_borrow_ || reach.in_order;
  return reach.shards;
}

void Batch::Route(const Client& client, Step& step) {
  const Command& command = *step.command;
  ShardSet needed;
  if (!command.Has(kRunsQueue)) {
    needed = RouteRequest(command, ArgsOf(step));
  } else if (client.transaction != nullptr) {
    flags_ |= client.transaction->flags & (kGrows | kWrite | kMayWrite);
    for (const Request& request : client.transaction->requests) {
      needed.Add(RouteRequest(request.command(), request.args()));
    }
    if (client.watch != nullptr) needed.Add(client.watch->shards);
  }
  // With no key to go by, any shard gives it a ticket.
  if (needed.empty()) needed.Add(shards.empty() ? home->index() : *shards.begin());
  step.shard = needed.size() == 1 ? *needed.begin() : kSeveral;
  must_borrow_ = must_borrow_ || (needed.size() > 1 && !Divides(command, ArgsOf(step)));
  shards.Add(needed);
}

void Batch::FindSlot(const Client& client, Step& step) {
  const Command& command = *step.command;
  step.slot = command.one_key         ? step.key.slot()
              : command.NeedsShards() ? SlotOfRequest(client, command, ArgsOf(step))
                                      : kNoSlot;
  // A request that crosses slots is refused whole.
  must_borrow_ = must_borrow_ || step.slot == kCrossSlot;
}

void Batch::PlanForMemory(const Settings& settings) {
  constexpr size_t kOverheadPerWord = 48;
  if (settings.maxmemory == 0 || (flags_ & (kGrows | kMayWrite)) == 0) return;
  const uint64_t growth = steps_.back().input_end + words_.views.size() * kOverheadPerWord;
  must_borrow_ = engine_.memory().MustBorrow(settings, growth, shards) || must_borrow_;
}

// A write serves its key's waiters before the next request runs. If they have other keys too, that
// takes their shards, and the order of the requests counts across shards.
void Batch::PlanForWaiters() {
  const LinkedKeys& linked = engine_.linked_keys();
  if (!writes() || linked.empty()) return;
  KeyList keys;
  for (const Step& step : steps_) {
    const Command& command = *step.command;
    if (command.one_key) {
      if (command.Has(kWrite))
        meets_waiters_ |= linked.AddShardsFor(step.key.hash, engine_.all_shards(), shards);
    } else if (!command.Has(kRunsQueue)) {
      LinkKeysOf(command, ArgsOf(step), keys);
    } else if (client_->transaction != nullptr) {
      for (const Request& request : client_->transaction->requests) {
        LinkKeysOf(request.command(), request.args(), keys);
      }
    }
  }
  must_borrow_ = must_borrow_ || meets_waiters_;
}

void Batch::LinkKeysOf(const Command& command, Args args, KeyList& keys) {
  if (!command.Has(kWrite | kMayWrite)) return;
  if (command.Has(kRunsScript) ? ReachOfScript(dispatcher_, home->index(), command, args).undeclared
                               : command.Has(kAllShards)) {
    // In a cluster no key is linked, so this takes no script out of its slot.
    shards = engine_.all_shards();
    meets_waiters_ = true;
    return;
  }
  const LinkedKeys& linked = engine_.linked_keys();
  command.FindKeys(args, keys);
  for (const uint32_t at : keys.positions) {
    meets_waiters_ |= linked.AddShardsFor(HashBytes(args[at]), engine_.all_shards(), shards);
  }
}

// The parts of a scatter would announce their keys in any order. Expiry and eviction have none.
void Batch::PlanForEvents(const Settings& settings) {
  constexpr uint32_t kChannels = kKeyspaceChannel | kKeyeventChannel;
  const uint32_t events = settings.notify_keyspace_events;
  if ((events & kChannels) == 0 || engine_.key_events() == nullptr) return;
  const uint32_t ordered =
      writes() ? ~(kChannels | kExpiredEvents | kEvictedEvents) : kKeyMissEvents;
  must_borrow_ = must_borrow_ || ((events & ordered) != 0 && engine_.key_events()->MayBeHeard());
}

// A client waits out one stall. After that it takes its place in line, or it might never get a
// turn.
bool Batch::MeetsStall() {
  const uint64_t stall = dispatcher_.availability().StallOn(shards);
  uint64_t& met = client_->stall_met;
  met = met == 0 || met == stall ? stall : 0;
  return met != 0;
}

bool Batch::TryRun(Client& client, Reply& reply) {
  client_ = &client;
  reply_ = &reply;
  // An answered PING tells such a client that its leases are renewed, which only a primary with
  // its own may say. Work with a shard checks that.
  if (client.renews_leases && shards.empty() && (flags_ & (kOwnThread | kWhileBusy)) == 0) {
    shards.Add(home->index());
    flags_ |= kOwnThread;  // Like any command without keys.
  }
  if (shards.empty()) {
    Work work(*home, shards, {.loading = engine_.loading(), .leading = engine_.leading()});
    Run(work);
    return true;
  }
  only_reads = !writes();
  if (engine_.shard_count() > 1) {
    if (BatchShortcut* shortcut = dispatcher_.of_worker(home->index()).shortcut;
        shortcut != nullptr && only_reads && shortcut->Answer(*this)) {
      executed_ = steps_.size();
      return true;
    }
    const Settings& settings = *home->settings();
    PlanForMemory(settings);
    PlanForWaiters();
    PlanForEvents(settings);
    if (MeetsStall()) return true;
  }
  must_borrow_ = must_borrow_ || (flags_ & (kOwnThread | kBlocking | kNotQueued)) != 0 ||
                 dispatcher_.observers().want_order();
  const bool local = shards.size() == 1 && shards.Has(home->index());
  Ticket ticket;
  if (!(local || must_borrow_ || words_.views.size() <= kTakeUpToWords) ||
      !engine_.scheduler().TryTake(shards, only_reads, ticket)) {
    return false;
  }
  {
    Work work(*home, shards, ticket);
    Run(work);
  }
  engine_.scheduler().Release(*home, shards);
  return true;
}

void Batch::Submit(ScatterQueue& scatters, std::function<void()> done) {
  done_ = std::move(done);
  if ((flags_ & kOwnThread) != 0) {
    kind = Kind::kBorrowAtHome;
  } else if (must_borrow_ || engine_.shard_count() == 1 ||
             (reach_version_ && engine_.admission().writes_paused())) {
    kind = Kind::kBorrow;
  } else {
    client_->scattered = true;
    resp3_ = reply_->resp3();
    reply_limit_ = reply_->limit();
    return scatters.Add(*this);
  }
  engine_.scheduler().Submit(home, *this);
}

// Posted even from that thread, since one client's next request may be a long script.
void Batch::Done(ShardWorker& /*worker*/) { home->loop().Post(std::exchange(done_, nullptr)); }

void Batch::Finish(size_t executed, const Hold& hold) {
  client_->scattered = false;
  executed_ = executed;
  hold_ = hold;
  Done(*home);
}

void Batch::ConfigureReply(Reply& other) const {
  const size_t start = other.mark().bytes;
  other.set_resp3(resp3_);
  other.set_limit(start + std::min(reply_limit_, SIZE_MAX - start));
}

bool Batch::ReachIsCurrent(const Work& work) const {
  return !reach_version_ || work.held().size() == engine_.shard_count() ||
         *reach_version_ == dispatcher_.reach_version();
}

size_t Batch::RunnableSteps(Runner& runner) const {
  if (!ReachIsCurrent(runner.work())) {
    engine_.NoteProgress();
    return 0;
  }
  // Only the ticket counts: a pause may have begun, and been answered, since the gate admitted
  // these.
  const bool paused = runner.work().ticket().writes_paused;
  const SlotFilter* filter = dispatcher_.slot_filter();
  const bool hindered = filtered_ && filter->Hinders(runner.work());
  if (!paused && !hindered) return steps_.size();
  const auto waits = [&](const Step& step) {
    // The shards of a scatter might judge a script differently. Next time the batch borrows.
    if (paused && client_->scattered && step.command->Has(kRunsScript)) return true;
    return (paused && CountsAsWrite(runner, *client_, *step.command, ArgsOf(step))) ||
           (hindered && filter->Delays(*client_, *step.command, step.slot));
  };
  return std::ranges::find_if(steps_, waits) - steps_.begin();
}

inline void Batch::RunStep(Runner& runner, const Step& step) {
  const Command& command = *step.command;
  if (filtered_) {
    RunFiltered(runner, step, *reply_);
  } else if (client_->transaction != nullptr && !command.Has(kNotQueued)) {
    client_->Queue(Request::Viewing(command, ArgsOf(step)), *reply_);
    ++queued_;
  } else {
    runner.Execute(*client_, command, ArgsOf(step), *reply_, FirstArgument(command, step.key));
  }
}

void Batch::Run(Work& work) {
  if (work.ticket().paused) return;
  const Scheduler::LongTurn long_turn(work, !brief());
  if (meets_waiters_) BlockedTable::ServePutOff(work);
  Runner runner(dispatcher_, work);
  RunPrefetched(work, std::span(steps_).first(RunnableSteps(runner)), [&](const Step& step) {
    RunStep(runner, step);
    ++executed_;
    return reply_->size() < kStopAtReplyBytes && !client_->waiting;
  });
  if (queued_ != 0 && client_->transaction != nullptr) {
    for (Request& request : client_->transaction->requests) request.CopyArgs();
  }
  hold_ = work.HoldSoFar();
}

void Batch::RunFiltered(Runner& runner, const Step& step, Reply& reply) {
  const size_t input_start = &step == steps_.data() ? 0 : std::prev(&step)->input_end;
  const Key* first_key = FirstArgument(*step.command, step.key);
  dispatcher_.slot_filter()->Run(
      runner, *client_,
      {*step.command, ArgsOf(step), first_key, step.slot, step.input_end - input_start}, reply);
}

}  // namespace holdfast
