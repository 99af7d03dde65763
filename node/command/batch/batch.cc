#include "node/command/batch/batch.h"

#include <algorithm>

#include "node/command/client.h"
#include "node/command/client_registry.h"
#include "node/command/paused_requests.h"
#include "node/features/cluster/redirects.h"
#include "node/config/keyspace_events.h"
#include "node/features/diagnostics/monitors.h"
#include "node/features/cluster/moves/mover.h"
#include "node/engine/engine.h"
#include "node/features/pubsub/broker.h"
#include "node/command/batch/scatter_queue.h"
#include "node/command/batch/prefetch.h"
#include "node/command/routing.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/features/transactions/watch.h"
#include "node/engine/work.h"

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

}  // namespace

Batch::Batch(ShardWorker& worker) : node_(worker.node()), in_cluster_(node_.cluster() != nullptr) {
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
  executed_ = 0;
  hold_ = {};
  return true;
}

bool Batch::Add(const Client& client, const Command& command, size_t first_word, size_t input_end) {
  Step& step = steps_.emplace_back();
  step.command = &command;
  step.first_word = static_cast<uint32_t>(first_word);
  step.word_count = static_cast<uint32_t>(words_.views.size() - first_word);
  step.input_end = input_end;
  if (command.keys.first == 1 && step.word_count > 1) {
    // Field by field, since copying a Key that has just been made stalls the processor.
    step.key.name = words_.views[first_word + 1];
    step.key.hash = HashBytes(step.key.name);
    step.key.db = client.db;
  }
  flags_ |= command.flags & ~kBlocking;
  if (command.one_key) {
    step.shard = node_.shard_count() == 1 ? 0 : node_.ShardOfSlot(step.key.slot());
    shards.Add(step.shard);
  } else if (command.NeedsShards()) {
    Route(client, step);
  }
  if (in_cluster_) FindSlot(client, step);
  if (!command.quick) {
    ++slow_steps_;
    may_take_long_ = may_take_long_ || command.scatter == Scatter::kNo;
  }
  if (command.Has(kBlocking)) {
    // CACHE.GET seldom blocks, and only with an option, so others may follow it.
    const bool seldom = command.family == Family::kCache;
    if (!seldom || step.word_count > 2) flags_ |= kBlocking;
    if (!seldom) return false;
  }
  return steps_.size() < kMaxSteps && slow_steps_ < kMaxSlowSteps;
}

bool Batch::brief() const {
  return !may_take_long_ && words_.views.size() <= kBriefWords &&
         steps_.back().input_end <= kBriefBytes;
}

void Batch::Route(const Client& client, Step& step) {
  const Command& command = *step.command;
  ShardSet needed;
  if (!command.Has(kRunsQueue)) {
    needed = ShardsOf(node_, command, ArgsOf(step));
  } else if (client.transaction != nullptr) {
    flags_ |= client.transaction->flags & (kGrows | kWrite | kMayWrite);
    for (const Request& request : client.transaction->requests) {
      needed.Add(ShardsOf(node_, request.command(), request.args()));
    }
    if (client.watch != nullptr) needed.Add(client.watch->shards);
  }
  // With no key to go by, any shard gives it a ticket.
  if (needed.empty()) needed.Add(home->index());
  step.shard = needed.size() == 1 ? *needed.begin() : kSeveral;
  must_borrow_ = must_borrow_ || (needed.size() > 1 && !Divides(command, ArgsOf(step)));
  shards.Add(needed);
}

void Batch::FindSlot(const Client& client, Step& step) {
  const Command& command = *step.command;
  step.slot = command.one_key         ? step.key.slot()
              : command.NeedsShards() ? SlotOfRequest(client, command, ArgsOf(step))
                                      : kNoSlot;
  // A request that crosses slots is refused whole, and what scripts publish keeps its order.
  must_borrow_ = must_borrow_ || step.slot == kCrossSlot || command.family == Family::kScripting;
}

// Near the limit, the verdict on a write must be one for all its shards, and eviction has to choose
// among the keys of the whole node.
void Batch::PlanForMemory(const Settings& settings) {
  constexpr size_t kOverheadPerWord = 48;
  if (settings.maxmemory == 0 || (flags_ & (kGrows | kMayWrite)) == 0) return;
  const uint64_t growth = steps_.back().input_end + words_.views.size() * kOverheadPerWord;
  if (!node_.memory().MayPass(settings.maxmemory, growth)) return;
  if (node_.memory().used() + growth <= settings.maxmemory) return;
  must_borrow_ = true;
  if (settings.maxmemory_policy != EvictionPolicy::kNoEviction) shards = node_.all_shards();
}

// A write serves its key's waiters before the next request runs. If they have other keys too, that
// takes their shards, and the order of the requests counts across shards.
void Batch::PlanForWaiters() {
  const LinkedKeys& linked = node_.clients().linked_keys();
  if ((flags_ & (kWrite | kMayWrite)) == 0 || linked.empty()) return;
  KeyList keys;
  for (const Step& step : steps_) {
    const Command& command = *step.command;
    if (command.one_key) {
      if (command.Has(kWrite)) meets_waiters_ |= linked.AddShardsFor(node_, step.key.hash, shards);
    } else if (!command.Has(kRunsQueue)) {
      LinkKeysOf(command, ArgsOf(step), keys);
    } else {
      for (const Request& request : client_->transaction->requests) {
        LinkKeysOf(request.command(), request.args(), keys);
      }
    }
  }
  must_borrow_ = must_borrow_ || meets_waiters_;
}

void Batch::LinkKeysOf(const Command& command, Args args, KeyList& keys) {
  if (!command.Has(kWrite | kMayWrite)) return;
  if (command.Has(kAllShards)) {
    meets_waiters_ = true;
    return;
  }
  const LinkedKeys& linked = node_.clients().linked_keys();
  command.FindKeys(args, keys);
  for (const uint32_t at : keys.positions) {
    meets_waiters_ |= linked.AddShardsFor(node_, HashBytes(args[at]), shards);
  }
}

// The parts of a scatter would announce their keys in any order. Expiry and eviction have none.
void Batch::PlanForEvents(const Settings& settings) {
  constexpr uint32_t kChannels = kKeyspaceChannel | kKeyeventChannel;
  const uint32_t events = settings.notify_keyspace_events;
  if ((events & kChannels) == 0) return;
  const uint32_t ordered =
      (flags_ & kWrite) != 0 ? ~(kChannels | kExpiredEvents | kEvictedEvents) : kKeyMissEvents;
  must_borrow_ = must_borrow_ || ((events & ordered) != 0 && node_.broker().MayBeHeard());
}

bool Batch::TryRun(Client& client, Reply& reply) {
  client_ = &client;
  reply_ = &reply;
  // An answered PING tells such a client that its locks are renewed, which only a primary with its
  // lease may say. Work with a shard checks that.
  if (client.keeps_locks_alive && shards.empty() && (flags_ & (kOwnThread | kWhileBusy)) == 0) {
    shards.Add(home->index());
  }
  if (shards.empty()) {
    Work work(*home, shards, {.loading = node_.loading(), .leading = node_.leading()});
    Run(work);
    return true;
  }
  if (node_.shard_count() > 1) {
    const Settings& settings = *home->settings();
    PlanForMemory(settings);
    PlanForWaiters();
    PlanForEvents(settings);
  }
  must_borrow_ = must_borrow_ || (flags_ & (kOwnThread | kBlocking)) != 0 || node_.monitors().any();
  const bool local = shards.size() == 1 && shards.Has(home->index());
  Ticket ticket;
  if (!(local || must_borrow_ || words_.views.size() <= kTakeUpToWords) ||
      !node_.scheduler().TryTake(shards, ticket)) {
    return false;
  }
  {
    Work work(*home, shards, ticket);
    Run(work);
  }
  node_.scheduler().Release(*home, shards);
  return true;
}

void Batch::Submit(std::function<void()> done) {
  done_ = std::move(done);
  if ((flags_ & kOwnThread) != 0) {
    kind = Kind::kBorrowAtHome;
  } else if (must_borrow_ && shards.size() > 1) {
    kind = Kind::kBorrow;
  } else if (shards.size() == 1) {
    kind = Kind::kScatter;
  } else {
    resp3_ = reply_->resp3();
    reply_limit_ = reply_->limit();
    return home->convoys().Add(*this);
  }
  node_.scheduler().Submit(home, *this);
}

void Batch::Done(ShardWorker& /*worker*/) { home->loop().Post(std::exchange(done_, nullptr)); }

size_t Batch::RunnableSteps(Work& work) const {
  // Only the ticket counts: a pause may have begun, and been answered, since the gate admitted
  // these.
  const bool paused = work.ticket().writes_paused;
  const SlotFence* fence = in_cluster_ ? &node_.cluster()->mover().fence() : nullptr;
  const bool hindered = fence != nullptr && fence->Hinders(work);
  if (!paused && !hindered) return steps_.size();
  const auto waits = [&](const Step& step) {
    return (paused && CountsAsWrite(work, *client_, *step.command, ArgsOf(step))) ||
           (hindered && fence->Delays(*client_, *step.command, step.slot));
  };
  return std::ranges::find_if(steps_, waits) - steps_.begin();
}

void Batch::Run(Work& work) {
  if (work.ticket().paused) return;
  const Scheduler::LongTurn long_turn(work, !brief());
  if (meets_waiters_) BlockedTable::ServePutOff(work);
  RunPrefetched(work, std::span(steps_).first(RunnableSteps(work)), [&](const Step& step) {
    if (in_cluster_) {
      RunInCluster(work, step, *reply_);
    } else {
      work.Execute(*client_, *step.command, ArgsOf(step), *reply_,
                   step.key.name.data() != nullptr ? &step.key : nullptr);
    }
    ++executed_;
    return reply_->size() < kStopAtReplyBytes && !client_->waiting;
  });
  hold_ = work.HoldSoFar();
}

void Batch::RunInCluster(Work& work, const Step& step, Reply& reply) {
  const size_t input_start = &step == steps_.data() ? 0 : std::prev(&step)->input_end;
  const Key* first_key = step.key.name.data() != nullptr ? &step.key : nullptr;
  ExecuteInCluster(
      work, *client_,
      {*step.command, ArgsOf(step), first_key, step.slot, step.input_end - input_start}, reply);
}

}  // namespace holdfast
