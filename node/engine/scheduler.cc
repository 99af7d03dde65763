#include "node/engine/scheduler.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/relaxed.h"
#include "node/engine/engine.h"
#include "node/engine/runtime.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

namespace holdfast {
namespace {

// A thread goes straight on to this many queued jobs before it looks at its sockets again.
constexpr int kJobsInARow = 32;

// An inbox is locked for far less time than it takes to sleep and wake, and whoever waits for one
// may be holding others.
void LockBriskly(std::mutex& mutex) {
  constexpr int kTries = 200;
  for (int tries = 0; tries < kTries; ++tries) {
    if (mutex.try_lock()) return;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  mutex.lock();
}

ShardSet Without(const ShardSet& shards, int left_out) {
  ShardSet rest;
  for (const int shard : shards) {
    if (shard != left_out) rest.Add(shard);
  }
  return rest;
}

class FunctionJob final : public Job {
 public:
  FunctionJob(std::function<void(Work&)> run, std::function<void()> done)
      : run_(std::move(run)), done_(std::move(done)) {}

  void Run(Work& work) override { run_(work); }
  void Done(ShardWorker& /*worker*/) override {
    if (done_) done_();
    delete this;
  }

 private:
  std::function<void(Work&)> run_;
  std::function<void()> done_;
};

}  // namespace

Job* MakeJob(Job::Kind kind, const ShardSet& shards, std::function<void(Work&)> run,
             std::function<void()> done) {
  Job* job = new FunctionJob(std::move(run), std::move(done));
  job->kind = kind;
  job->shards = shards;
  return job;
}

// A shard that is not taken has an empty queue.
struct alignas(64) Scheduler::Inbox {
  struct Queued {
    Job* job;
    uint64_t epoch;  // The job's own copy is in another core's cache.
    bool writes;
  };

  void CountWriters(int step) {
    if (step != 0) writers.store(writers + step, std::memory_order_release);
  }

  std::mutex mutex;
  Relaxed<bool> taken;  // Without the lock, a hint.
  bool awaited = false;
  bool taken_to_write = false;
  std::atomic<int> writers = 0;  // That one, and those in the queue.
  uint64_t taken_epoch = 0;
  std::deque<Queued> queue;
  std::condition_variable moved_on;
};

// The `at_home` and `anywhere` parts that have come up for one worker.
struct alignas(64) Scheduler::HomeQueue {
  std::mutex mutex;
  std::deque<Ready> parts;
  Relaxed<bool> any;  // Without the lock, a hint.
  bool posted = false;
  std::atomic<int> long_turns = 0;  // Raised under the lock.
};

void Scheduler::LongTurn::Begin(Work& work) {
  if (work.engine().shard_count() == 1) return;
  Scheduler& scheduler = work.engine().scheduler();
  HomeQueue& home_queue = scheduler.home_queues_[work.worker().index()];
  const std::lock_guard lock(home_queue.mutex);
  count_ = &home_queue.long_turns;
  ++*count_;
  for (const Ready& ready : home_queue.parts)
    scheduler.Post(*scheduler.workers_[ready.shard], ready);
  home_queue.parts.clear();
  home_queue.any = false;
}

Scheduler::Scheduler(Runtime& runtime, std::vector<ShardWorker*> workers)
    : runtime_(runtime),
      workers_(std::move(workers)),
      inboxes_(workers_.size()),
      home_queues_(workers_.size()) {
  for (size_t i = 0; i < workers_.size(); ++i) all_.Add(static_cast<int>(i));
}

Scheduler::~Scheduler() = default;

bool Scheduler::TryTake(const ShardSet& shards, bool only_reads, Ticket& ticket) {
  for (const int shard : shards) {
    if (inboxes_[shard].taken) return false;
  }
  bool idle = true;
  for (const int shard : shards) {
    LockBriskly(inboxes_[shard].mutex);
    idle = idle && !inboxes_[shard].taken;
  }
  ticket = ticket_;
  for (const int shard : shards) {
    Inbox& inbox = inboxes_[shard];
    if (idle) {
      inbox.taken = true;
      inbox.taken_epoch = ticket.epoch;
      inbox.taken_to_write = !only_reads;
      inbox.CountWriters(int{!only_reads});
    }
    inbox.mutex.unlock();
  }
  return idle;
}

bool Scheduler::MayBeWritten(int shard) const { return inboxes_[shard].writers != 0; }

ShardSet Scheduler::Enqueue(Job& job) {
  job.ticket_ = ticket_;
  job.countdown_ = job.shards.size();
  ShardSet idle;
  for (const int shard : job.shards) {
    Inbox& inbox = inboxes_[shard];
    inbox.CountWriters(int{!job.only_reads});
    if (inbox.taken) {
      inbox.queue.push_back({&job, ticket_.epoch, !job.only_reads});
    } else {
      inbox.taken = true;
      inbox.taken_to_write = !job.only_reads;
      inbox.taken_epoch = ticket_.epoch;
      idle.Add(shard);
    }
  }
  return idle;
}

void Scheduler::Submit(ShardWorker* from, Job& job) {
  // A copy, since another thread may finish the job as soon as its inboxes are unlocked.
  const ShardSet shards = job.shards;
  INVARIANT(!shards.empty());
  for (const int shard : shards) LockBriskly(inboxes_[shard].mutex);
  const ShardSet idle = Enqueue(job);
  for (const int shard : shards) inboxes_[shard].mutex.unlock();
  for (const int shard : idle) Grant(from, {&job, shard}, nullptr);
}

void Scheduler::Submit(ShardWorker* from, Job::Kind kind, const ShardSet& shards,
                       std::function<void(Work&)> run, std::function<void()> done) {
  Submit(from, *MakeJob(kind, shards, std::move(run), std::move(done)));
}

void Scheduler::Grant(ShardWorker* from, const Ready& ready, Ready* keep) {
  Job& job = *ready.job;
  if (job.at_home.Has(ready.shard) && SendHome(*job.home, ready)) return;
  if (job.anywhere.Has(ready.shard) && from != nullptr && SendHome(*from, ready)) return;
  ShardWorker* target = workers_[ready.shard];
  if (job.kind != Job::Kind::kScatter) {
    if (--job.countdown_ != 0) return;
    // So a queue of borrowers passes one loan along, and the lenders' threads are never woken.
    target = job.kind == Job::Kind::kBorrowAtHome ? job.home : from != nullptr ? from : target;
  }
  if (target == from && keep != nullptr && keep->job == nullptr) {
    *keep = ready;
  } else {
    Post(*target, ready);
  }
}

void Scheduler::Post(ShardWorker& worker, const Ready& ready) {
  worker.loop().Post([this, &worker, ready] { Run(worker, ready, kJobsInARow); });
}

bool Scheduler::SendHome(ShardWorker& home, const Ready& ready) {
  HomeQueue& home_queue = home_queues_[home.index()];
  {
    LockBriskly(home_queue.mutex);
    const std::lock_guard lock(home_queue.mutex, std::adopt_lock);
    if (home_queue.long_turns != 0) return false;
    home_queue.parts.push_back(ready);
    home_queue.any = true;
    if (std::exchange(home_queue.posted, true)) return true;
  }
  home.loop().Post([this, &home, &home_queue] {
    {
      LockBriskly(home_queue.mutex);
      const std::lock_guard lock(home_queue.mutex, std::adopt_lock);
      home_queue.posted = false;
    }
    RunAtHome(home);
  });
  return true;
}

void Scheduler::RunAtHome(ShardWorker& worker) {
  if (home_queues_[worker.index()].any) RunHomeQueue(worker);
}

void Scheduler::RunHomeQueue(ShardWorker& worker) {
  // Enough for all that are here now. The loop has been told of any that come later.
  size_t left = workers_.size() + kJobsInARow;
  for (HomeQueue& home_queue = home_queues_[worker.index()]; home_queue.any && left != 0; --left) {
    LockBriskly(home_queue.mutex);
    const Ready ready = home_queue.parts.front();
    home_queue.parts.pop_front();
    home_queue.any = !home_queue.parts.empty();
    home_queue.mutex.unlock();
    Run(worker, ready, 1);
  }
}

void Scheduler::ReleaseOne(ShardWorker& from, int shard, Ready* keep) {
  Inbox& inbox = inboxes_[shard];
  Ready next{.shard = shard};
  bool awaited = false;
  {
    LockBriskly(inbox.mutex);
    const std::lock_guard lock(inbox.mutex, std::adopt_lock);
    inbox.CountWriters(-int{inbox.taken_to_write});
    inbox.taken = !inbox.queue.empty();
    if (inbox.taken) {
      inbox.taken_to_write = inbox.queue.front().writes;
      next.job = inbox.queue.front().job;
      inbox.taken_epoch = inbox.queue.front().epoch;
      inbox.queue.pop_front();
    }
    awaited = inbox.awaited && (next.job == nullptr || inbox.taken_epoch == ticket_.epoch);
  }
  if (awaited) inbox.moved_on.notify_all();
  if (next.job != nullptr) Grant(&from, next, keep);
}

void Scheduler::Release(ShardWorker& from, const ShardSet& shards) {
  for (const int shard : shards) ReleaseOne(from, shard, nullptr);
}

void Scheduler::Run(ShardWorker& worker, Ready ready, int in_a_row) {
  while (ready.job != nullptr) {
    Job& job = *ready.job;
    const bool scatter = job.kind == Job::Kind::kScatter;
    const ShardSet held = scatter ? ShardSet(ready.shard) : job.shards;
    if (scatter || !std::exchange(job.withdrawn_, false)) {
      Work work(worker, held, job.ticket_);
      job.Run(work);
    }
    ready = {};
    in_a_row -= job.weight;
    Ready* keep = in_a_row > 0 && !home_queues_[worker.index()].any ? &ready : nullptr;
    for (const int shard : held) ReleaseOne(worker, shard, keep);
    if (!scatter || --job.countdown_ == 0) job.Done(worker);
  }
}

bool Scheduler::WithdrawQueued(ShardWorker& from) {
  std::vector<Ready> withdrawn;
  std::unordered_map<const Job*, int> places;
  for (Inbox& inbox : inboxes_) inbox.mutex.lock();
  for (const Inbox& inbox : inboxes_) {
    for (const Inbox::Queued& queued : inbox.queue) ++places[queued.job];
  }
  for (const int shard : all_) {
    std::erase_if(inboxes_[shard].queue, [&](const Inbox::Queued& queued) {
      Job& job = *queued.job;
      const bool scatter = job.kind == Job::Kind::kScatter;
      const bool begun = scatter && places[&job] != job.shards.size();
      if (!job.withdrawable || (begun && !job.parts_withdrawable)) return false;
      if (!scatter) {
        job.withdrawn_ = true;
        job.shards = Without(job.shards, shard);
      }
      inboxes_[shard].CountWriters(-int{queued.writes});
      withdrawn.push_back({&job, shard});
      return true;
    });
  }
  for (Inbox& inbox : inboxes_) inbox.mutex.unlock();
  for (const Ready& ready : withdrawn) {
    if (ready.job->kind != Job::Kind::kScatter) {
      Grant(&from, ready, nullptr);
    } else if (--ready.job->countdown_ == 0) {
      ready.job->Done(from);
    }
  }
  return !withdrawn.empty();
}

Ticket Scheduler::Change(const std::function<void(Ticket&)>& change, Job* first) {
  for (Inbox& inbox : inboxes_) LockBriskly(inbox.mutex);
  const Ticket former = ticket_;
  change(ticket_);
  const ShardSet idle = first != nullptr ? Enqueue(*first) : ShardSet();
  for (Inbox& inbox : inboxes_) inbox.mutex.unlock();
  for (const int shard : idle) Grant(nullptr, {first, shard}, nullptr);
  return former;
}

void Scheduler::ChangeIfIdle(const std::function<void(Ticket&)>& change) {
  const auto idle = [this] {
    return std::ranges::none_of(inboxes_, [](const Inbox& inbox) -> bool { return inbox.taken; });
  };
  if (!idle()) return;
  Change([&](Ticket& ticket) {
    if (idle()) change(ticket);
  });
}

void Scheduler::AwaitEpoch(uint64_t epoch) {
  for (Inbox& inbox : inboxes_) {
    std::unique_lock lock(inbox.mutex);
    inbox.awaited = true;
    runtime_.WaitUntil(inbox.moved_on, lock,
                       [&] { return !inbox.taken || inbox.taken_epoch > epoch; });
    inbox.awaited = false;
  }
}

}  // namespace holdfast
