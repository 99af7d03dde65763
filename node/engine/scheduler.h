#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "node/engine/shard_set.h"

namespace holdfast {

class Runtime;
class Work;
class ShardWorker;

// What work is told when it is admitted. All of its parts get the same, and it changes only at a
// point that every shard sees in the same place.
struct Ticket {
  uint64_t epoch = 1;
  uint64_t term = 0;  // While leading: see CommitMarks.
  bool loading = true;
  bool leading = false;
  bool logging = false;
  bool paused = false;         // No command runs.
  bool writes_paused = false;  // By CLIENT PAUSE.
  bool refusing = false;       // Writes fail, for the sake of the disk.

  bool primary() const { return leading && !loading; }
};

// Work that waits in the inboxes of its shards.
class Job {
 public:
  enum class Kind : uint8_t {
    kScatter,       // Run is called for each shard, by default on that shard's thread.
    kBorrow,        // Run is called once, with every shard, on whichever thread frees the last.
    kBorrowAtHome,  // The same, on `home`.
  };

  virtual ~Job() = default;
  virtual void Run(Work& work) = 0;
  // After the last Run, on its thread, with the shards released. It may destroy the job.
  virtual void Done(ShardWorker& worker) = 0;

  Kind kind = Kind::kScatter;
  ShardSet shards;
  ShardWorker* home = nullptr;
  ShardSet at_home;   // The parts of a scatter that run on `home`, unless it is absent.
  ShardSet anywhere;  // Those that run on the thread that finds their shard free.
  int weight = 1;     // As how many jobs it counts when a thread runs several in a row.
  bool only_reads = false;
  bool withdrawable = false;  // Done may be called without any Run.
  // Of such a scatter: also when some of its parts have run.
  bool parts_withdrawable = false;

 private:
  friend class Scheduler;
  bool withdrawn_ = false;  // A borrower that only has to give back what it was lent.
  Ticket ticket_;
  std::atomic<int> countdown_ = 0;  // Parts still running, or shards still to be lent.
};

// Decides who has each shard. A shard is a first-in, first-out inbox in front of a keyspace. Work
// that spans shards enters all of their inboxes under all of their locks, taken in ascending order,
// so every shard sees such work in one order and no wait can form a cycle.
//
// Any thread may call it. `from` is the calling thread's worker, or null on other threads.
class Scheduler {
 public:
  // The scope of work that may keep its thread for long. The parts that wait for it go to their
  // shards' own threads meanwhile, so that those shards do not stand still.
  class LongTurn {
   public:
    // Does nothing unless `wanted`.
    LongTurn(Work& work, bool wanted) {
      if (wanted) Begin(work);
    }
    LongTurn(const LongTurn&) = delete;
    LongTurn& operator=(const LongTurn&) = delete;
    ~LongTurn() {
      if (count_ != nullptr) --*count_;
    }

   private:
    void Begin(Work& work);

    std::atomic<int>* count_ = nullptr;
  };

  // Shard i belongs to workers[i].
  Scheduler(Runtime& runtime, std::vector<ShardWorker*> workers);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  const ShardSet& all() const { return all_; }

  // Takes the shards for the caller's own use if all of them are idle.
  bool TryTake(const ShardSet& shards, bool only_reads, Ticket& ticket);
  void Release(ShardWorker& from, const ShardSet& shards);

  // Whether work that does more than read has the shard, or waits for it. That shows on all of the
  // work's shards before any part of it runs.
  bool MayBeWritten(int shard) const;

  // Never runs the job before it returns.
  void Submit(ShardWorker* from, Job& job);
  // For a job that owns itself. `done` may be empty.
  void Submit(ShardWorker* from, Job::Kind kind, const ShardSet& shards,
              std::function<void(Work&)> run, std::function<void()> done = {});

  // Runs the `at_home` and `anywhere` parts that have come up for this worker, and no other job.
  // Its loop would do so in due course, but their shards stand still until then.
  void RunAtHome(ShardWorker& worker);

  // Takes what is withdrawable out of the inboxes, so that it goes back to its owner without having
  // to wait for the caller's shards. Returns whether there was any.
  bool WithdrawQueued(ShardWorker& from);

  // Changes the ticket for all work admitted from now on, and returns the former one. `first`, if
  // given, is a job for every shard that comes before all such work.
  Ticket Change(const std::function<void(Ticket&)>& change, Job* first = nullptr);
  // As Change, but does nothing unless every shard is idle, which they stay during the call.
  void ChangeIfIdle(const std::function<void(Ticket&)>& change);
  // Blocks until no work of this epoch or an earlier one is left. Not for a worker's thread.
  void AwaitEpoch(uint64_t epoch);

 private:
  struct Inbox;
  struct HomeQueue;
  // A job that can run: all of it, or its part for one shard.
  struct Ready {
    Job* job = nullptr;
    int shard = 0;
  };

  // With the locks held. Returns the shards that were idle.
  ShardSet Enqueue(Job& job);
  // `keep`, if given and empty, takes a job for `from` instead of its being posted.
  void Grant(ShardWorker* from, const Ready& ready, Ready* keep);
  void Post(ShardWorker& worker, const Ready& ready);
  // False if that thread is absent.
  bool SendHome(ShardWorker& home, const Ready& ready);
  [[gnu::noinline]] void RunHomeQueue(ShardWorker& worker);
  void ReleaseOne(ShardWorker& from, int shard, Ready* keep);
  // Goes on to the jobs behind it, up to `in_a_row` in all.
  void Run(ShardWorker& worker, Ready ready, int in_a_row);

  Runtime& runtime_;
  std::vector<ShardWorker*> workers_;
  std::vector<Inbox> inboxes_;
  std::vector<HomeQueue> home_queues_;
  ShardSet all_;
  alignas(64) Ticket ticket_;  // Read under any inbox's lock, and changed under all.
};

// A job that runs a function and then destroys itself.
Job* MakeJob(Job::Kind kind, const ShardSet& shards, std::function<void(Work&)> run,
             std::function<void()> done = {});

}  // namespace holdfast
