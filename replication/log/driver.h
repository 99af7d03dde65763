#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/worker.h"
#include "replication/consensus/core.h"
#include "replication/group.h"
#include "replication/log/log_tail.h"
#include "replication/log/write_queue.h"
#include "storage/durable/store.h"

namespace holdfast {

// The state of the log at one moment.
struct LogView {
  // Changes when the log is replaced by another group's, whose indexes mean something else.
  uint64_t history = 0;
  uint64_t node_id = 0;
  uint64_t group_id = 0;

  bool running = false;      // The core takes input. Otherwise the node takes no part in its group.
  bool failed = false;       // The store takes no writes.
  bool rolled_back = false;  // As Core::rolled_back.
  bool contradicted = false;  // As Core::contradicted.
  bool damaged = false;       // As Core::damaged.
  bool following = false;     // A read replica, or about to be one.
  bool alone = false;         // The only member, and not following.
  bool leading = false;
  bool serving = false;
  consensus::Term term = 0;
  consensus::NodeId leader = consensus::kNobody;

  consensus::Index base = 0;  // Entries up to here are gone.
  consensus::Index snapshot = 0;
  consensus::Index commit = 0;
  consensus::Index synced = 0;
  consensus::Index written = 0;
  consensus::Index last = 0;
  uint64_t unwritten_bytes = 0;

  consensus::Timing timing;
  Readiness readiness = Readiness::kLoading;
};

// The consensus core behind one lock, which is never held during a call that may block. It sends
// what the core says, queues its writes for the Persister, and publishes its state. Any thread may
// call it.
class Driver {
 public:
  static constexpr uint64_t kBriefWriteBytes = 32 << 10;
  static constexpr consensus::Duration kForEver = std::chrono::hours(24 * 365 * 100);

  // They must neither block nor call the driver. All but `needs_flush` come under the lock.
  struct Hooks {
    // After every change, and before anything that it caused is sent.
    std::function<void(const LogView&, const consensus::Core&)> changed;
    // The tail agrees with the message.
    std::function<void(consensus::Message, const LogTail&)> send;
    std::function<void(consensus::SnapshotOrder)> send_snapshot;
    std::function<void()> needs_flush;
    // A leader's entries have entered the log. It comes before `changed`.
    std::function<void(const std::vector<StoredEntry>&)> received;
  };

  // The writes of one core up to some point. A later core's numbers mean something else.
  struct SyncPoint {
    uint64_t core_number;
    uint64_t sequence;
  };
  struct Unwritten {
    WriteQueue::Batch batch;
    SyncPoint end;
    bool may_defer_sync;
  };

  // Starts with the store open for reading and the core stopped.
  Driver(const Store& store, consensus::StoredState stored, consensus::Options options,
         bool following);

  // Before any other thread calls.
  void SetHooks(Hooks hooks) { hooks_ = std::move(hooks); }
  // Ends every Await, now and later.
  void Interrupt();

  // Gives the core input and acts on its output. False, without the call, unless it is running.
  template <typename Input>
  bool Step(Input&& input) {
    const Changing lock(*this);
    if (!view_.running) return false;
    input(*core_, std::as_const(view_));
    Pump();
    return true;
  }
  template <typename Look>
  auto Inspect(Look&& look) const {
    const std::lock_guard lock(mutex_);
    return look(view_, *core_);
  }
  LogView view() const;
  Status failure() const;
  consensus::Configuration configuration() const;

  // Whether `ready` came true in time. It is tried under the lock, after each change and Poke.
  bool Await(const std::function<bool(const LogView&)>& ready,
             consensus::Duration timeout = kForEver);
  void Poke();

  // As Store::Read, but gives nothing if that part of the log is gone.
  Result<std::vector<StoredEntry>> Read(uint64_t history, consensus::Index first,
                                        consensus::Index last, uint64_t max_bytes) const;

  // While following, a core that would have a vote does not run.
  void SetFollowing(bool following);
  void SetPriority(uint32_t priority);
  void SetTiming(consensus::Timing timing);
  // While the store has failed, the view says so instead.
  void SetReadiness(Readiness readiness);

  // The rest is for the Persister, and each call is one step of a procedure there.

  void SetDurability(Durability durability);
  // Nothing if the queue is empty or the store has failed. Given `only_brief`, nothing either
  // unless all that is queued is short, and its sync may be put off.
  std::optional<Unwritten> TakeUnwritten(bool only_brief);
  // Returns whether the sync, having been put off, should begin now.
  bool NoteWritten(const WriteQueue::Batch& batch, const Store::Contents& contents, bool deferred);
  std::optional<SyncPoint> TakeDeferredSync();
  void NoteSynced(SyncPoint point);
  // Returns `status`. An error stops the core until RestartCore.
  Status NoteFailure(Status status);

  // The members to store with a snapshot of this log, unless the log has changed under it.
  Result<std::string> MembershipFor(const SnapshotInfo& snapshot, uint64_t history) const;
  void NoteSnapshot(consensus::Index index);
  // One from the leader. If the core needs it, a write is queued.
  Status OfferSnapshot(const SnapshotInfo& snapshot, uint64_t group_id, consensus::NodeId from,
                       consensus::Term term);

  void StartCore();
  // An error before StartCore, and while the store has failed.
  Status CheckStarted() const;
  // Until RestartCore, while the log is replaced.
  void StopCore();
  void RestartCore(consensus::StoredState stored);

 private:
  struct Waiter {
    const std::function<bool(const LogView&)>& ready;
    std::shared_ptr<std::condition_variable> wake;
  };
  // Holds the lock for a change. Threads that the change concerns are woken after that, since they
  // would otherwise wake only to wait for the lock.
  class Changing {
   public:
    explicit Changing(Driver& driver) : driver_(driver) { driver_.mutex_.lock(); }
    Changing(const Changing&) = delete;
    Changing& operator=(const Changing&) = delete;
    ~Changing();

   private:
    Driver& driver_;
  };

  // These need a Changing.
  void Pump();
  void Enqueue(const consensus::Write& write);
  void Publish();
  void NewCore(consensus::StoredState stored);

  const Store& store_;
  Hooks hooks_;

  mutable std::mutex mutex_;
  consensus::Options options_;
  Readiness readiness_ = Readiness::kLoading;
  std::optional<consensus::Core> core_;
  uint64_t core_number_ = 0;
  bool sync_at_once_ = true;
  bool resting_ = true;
  bool replacing_ = false;
  bool interrupted_ = false;
  Status failure_;
  LogView view_;
  LogTail tail_;
  WriteQueue queue_;
  consensus::Index kept_ = 0;  // What a sole member goes back to when its store fails.
  std::vector<Waiter*> waiters_;
  std::vector<std::shared_ptr<std::condition_variable>> to_wake_;
  bool needs_flush_ = false;
};

}  // namespace holdfast
