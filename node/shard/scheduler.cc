#include "node/shard/scheduler.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "node/shard/shard_worker.h"
#include "node/shard/work.h"

namespace holdfast {
namespace {

// A thread goes straight on to this many queued jobs before it looks at its sockets again.
constexpr int kJobsInARow = 32;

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
  std::mutex mutex;
  bool taken = false;
  bool awaited = false;
  uint64_t taken_epoch = 0;
  std::deque<Job*> queue;
  std::condition_variable moved_on;
};

Scheduler::Scheduler(std::vector<ShardWorker*> workers)
    : workers_(std::move(workers)), inboxes_(workers_.size()) {
  for (size_t i = 0; i < workers_.size(); ++i) all_.Add(static_cast<int>(i));
}

Scheduler::~Scheduler() = default;

bool Scheduler::TryTake(const ShardSet& shards, Ticket& ticket) {
  bool idle = true;
  for (const int shard : shards) {
    inboxes_[shard].mutex.lock();
    idle = idle && !inboxes_[shard].taken;
  }
  ticket = ticket_;
  for (const int shard : shards) {
    Inbox& inbox = inboxes_[shard];
    if (idle) {
      inbox.taken = true;
      inbox.taken_epoch = ticket.epoch;
    }
    inbox.mutex.unlock();
  }
  return idle;
}

ShardSet Scheduler::Enqueue(Job& job) {
  job.ticket_ = ticket_;
  job.countdown_ = job.shards.size();
  ShardSet idle;
  for (const int shard : job.shards) {
    Inbox& inbox = inboxes_[shard];
    if (inbox.taken) {
      inbox.queue.push_back(&job);
    } else {
      inbox.taken = true;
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
  for (const int shard : shards) inboxes_[shard].mutex.lock();
  const ShardSet idle = Enqueue(job);
  for (const int shard : shards) inboxes_[shard].mutex.unlock();
  for (const int shard : idle) Grant(from, job, shard, nullptr);
}

void Scheduler::Submit(ShardWorker* from, Job::Kind kind, const ShardSet& shards,
                       std::function<void(Work&)> run, std::function<void()> done) {
  Submit(from, *MakeJob(kind, shards, std::move(run), std::move(done)));
}

void Scheduler::Grant(ShardWorker* from, Job& job, int shard, Ready* keep) {
  ShardWorker* target = workers_[shard];
  if (job.kind != Job::Kind::kScatter) {
    if (--job.countdown_ != 0) return;
    // So a queue of borrowers passes one loan along, and the lenders' threads are never woken.
    target = job.kind == Job::Kind::kBorrowAtHome ? job.home : from != nullptr ? from : target;
  }
  const Ready ready{&job, shard};
  if (target == from && keep != nullptr && keep->job == nullptr) {
    *keep = ready;
  } else {
    target->loop().Post([this, target, ready] { Run(*target, ready); });
  }
}

void Scheduler::ReleaseOne(ShardWorker& from, int shard, Ready* keep) {
  Inbox& inbox = inboxes_[shard];
  Job* next = nullptr;
  bool awaited = false;
  {
    const std::lock_guard lock(inbox.mutex);
    inbox.taken = !inbox.queue.empty();
    if (inbox.taken) {
      next = inbox.queue.front();
      inbox.queue.pop_front();
      inbox.taken_epoch = next->ticket_.epoch;
    }
    awaited = inbox.awaited && (next == nullptr || inbox.taken_epoch == ticket_.epoch);
  }
  if (awaited) inbox.moved_on.notify_all();
  if (next != nullptr) Grant(&from, *next, shard, keep);
}

void Scheduler::Release(ShardWorker& from, const ShardSet& shards) {
  for (const int shard : shards) ReleaseOne(from, shard, nullptr);
}

void Scheduler::Run(ShardWorker& worker, Ready ready) {
  for (int in_a_row = 1; ready.job != nullptr; ++in_a_row) {
    Job& job = *ready.job;
    const bool scatter = job.kind == Job::Kind::kScatter;
    const ShardSet held = scatter ? ShardSet(ready.shard) : job.shards;
    {
      Work work(worker, held, job.ticket_);
      job.Run(work);
    }
    ready = {};
    for (const int shard : held)
      ReleaseOne(worker, shard, in_a_row < kJobsInARow ? &ready : nullptr);
    if (!scatter || --job.countdown_ == 0) job.Done(worker);
  }
}

bool Scheduler::WithdrawQueued(ShardWorker& from) {
  std::vector<Job*> withdrawn;
  for (Inbox& inbox : inboxes_) inbox.mutex.lock();
  for (const int shard : all_) {
    std::erase_if(inboxes_[shard].queue, [&](Job* job) {
      if (job->withdrawable && *job->shards.begin() == shard) withdrawn.push_back(job);
      return job->withdrawable;
    });
  }
  for (Inbox& inbox : inboxes_) inbox.mutex.unlock();
  for (Job* job : withdrawn) job->Done(from);
  return !withdrawn.empty();
}

Ticket Scheduler::Change(const std::function<void(Ticket&)>& change, Job* first) {
  for (Inbox& inbox : inboxes_) inbox.mutex.lock();
  const Ticket former = ticket_;
  change(ticket_);
  const ShardSet idle = first != nullptr ? Enqueue(*first) : ShardSet();
  for (Inbox& inbox : inboxes_) inbox.mutex.unlock();
  for (const int shard : idle) Grant(nullptr, *first, shard, nullptr);
  return former;
}

void Scheduler::AwaitEpoch(uint64_t epoch) {
  for (Inbox& inbox : inboxes_) {
    std::unique_lock lock(inbox.mutex);
    inbox.awaited = true;
    inbox.moved_on.wait(lock, [&] { return !inbox.taken || inbox.taken_epoch > epoch; });
    inbox.awaited = false;
  }
}

}  // namespace holdfast
