#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "replication/group_status.h"
#include "storage/snapshot_sink.h"

namespace holdfast {

// The effects of all work that was admitted in one epoch. Epochs only grow within a process, and
// mean nothing outside it.
struct Cut {
  uint64_t epoch = 0;
  std::string effects;  // May be empty, and may be far larger than one log entry.
};

// Some keys as they were at one point in the log. One thread at a time.
class KeyCopy {
 public:
  virtual ~KeyCopy() = default;
  // A chunk for StateMachine::Restore. The last one is empty. It may block.
  virtual Result<std::string> Next() = 0;
};

// The log, as the work of a primary sees it. Any thread may call it, once for each batch.
class MachineLog {
 public:
  virtual ~MachineLog() = default;

  // The open epoch has effects, or a reply waits for it: cut it soon, and report it even if empty.
  // The calling thread may do that itself, through CutIfIdle.
  virtual void Wake() = 0;
  // A reply waits for a real commit, so sync what is written without delay.
  virtual void SyncSoon() = 0;
  // Whether no other node can have been elected by now.
  virtual bool HoldsLease() const = 0;
  // This one takes locks.
  virtual GroupStatus status() const = 0;
};

// The data that a Group keeps in step with its log. A primary executes first and logs afterwards;
// a replica applies what has committed.
//
// The calls down to EndLeading come from one thread at a time, and may block for as long as a shard
// is busy, so heartbeats must not wait for them. The rest may come from any thread and never block.
class StateMachine {
 public:
  virtual ~StateMachine() = default;

  // Drops all data, and frees it before it returns. Clients get LOADING until EndLoading. A machine
  // starts out empty and loading.
  virtual void BeginLoading() = 0;
  virtual void EndLoading() = 0;
  // Queues a snapshot chunk, or the effects of one whole Cut, which readers see all at once. Blocks
  // while too much is queued. An error means that these or earlier bytes are malformed.
  virtual Status Apply(std::string effects) = 0;
  // Waits until everything queued has been applied.
  virtual Status Drain() = 0;
  // While not leading: starts a snapshot of the state after everything queued so far.
  // Here and in CutEpoch, the previous snapshot must have finished.
  virtual void BeginSnapshot(std::shared_ptr<SnapshotSink> sink) = 0;

  // These three repair memory after EndLeading has returned true. Once no key is missing, it may be
  // served after EndLoading. After an error from them or from Apply, it must be rebuilt.
  //
  // Drops the keys that were touched by `lost`, the Cuts that will never commit, or after the last
  // Cut. They are missing from now on, and Apply leaves them out.
  virtual Status Undo(std::span<const std::string_view> lost) = 0;
  // Some of those keys, for the primary's CopyAtNextCut. Empty if none is missing.
  virtual Result<std::string> MissingKeys() = 0;
  // Takes each chunk of their copy. Apply has been given the log up to that copy, and no further.
  virtual Status Restore(std::string chunk) = 0;
  // Whether reads are wanted even without a primary, so that a repair should not wait for one.
  virtual bool ServesStale() const = 0;

  // Comes before BeginLeading, while the node does not yet call itself the primary.
  virtual void PrepareToLead() {}
  // Starts admitting writes. Without `logging` they leave no effects and their replies do not wait.
  virtual void BeginLeading(bool logging) = 0;
  // Closes the current epoch, waits for its work, and returns its effects. `logging` holds for the
  // work after it. Given a sink, also starts a snapshot of the state at exactly that point.
  virtual Cut CutEpoch(bool logging, std::shared_ptr<SnapshotSink> sink) = 0;
  // As CutEpoch while logging, but it never blocks, and so suits any thread. Nothing, and no cut,
  // if work is under way or the effects are longer than `max_bytes`.
  virtual std::optional<Cut> CutIfIdle(size_t /*max_bytes*/) { return std::nullopt; }
  // Has the next CutEpoch copy some or all of `keys`, which another node's MissingKeys gave.
  virtual Result<std::shared_ptr<KeyCopy>> CopyAtNextCut(std::string keys) = 0;
  // While paused, new commands wait. One CutEpoch after pausing therefore takes the last effects.
  virtual void Pause(bool paused) = 0;
  // Stops admitting writes, ends a pause and closes every data connection. Returns true if memory
  // holds effects that were not reported as Committed: it then serves nothing until it has
  // been repaired or rebuilt.
  virtual bool EndLeading() = 0;

  // Every Cut up to `epoch` has the Durability that is asked for, ahead of its commit. Empty cuts
  // count too.
  virtual void Released(uint64_t epoch) = 0;
  // Every Cut up to `epoch` is synced on a majority.
  virtual void Committed(uint64_t epoch) = 0;
  // A replica has received a Cut, which the primary may acknowledge at any moment. Reads of its
  // keys, or without `effects` of any, wait until Settled. Numbers only grow. One call at a time.
  virtual void Received(uint64_t number, std::optional<std::string_view> effects) = 0;
  // What was received up to `number` has been given to Apply, or never will be.
  virtual void Settled(uint64_t number) = 0;
  // Writes wait, as under CLIENT PAUSE WRITE.
  virtual void HoldWrites(bool held) = 0;
  // Writes fail with this error before they execute, until a call with Ok().
  virtual void RefuseWrites(Status why) = 0;
  // Roles, members or links changed. Not called for mere progress of the log.
  virtual void StatusChanged(const GroupStatus& status) = 0;
  // A message that another node gave to Group::Broadcast.
  virtual void Deliver(std::string message) = 0;
  // Ready, busy or without room. One thread at a time asks, several times a second, unless the
  // node is the primary. Each answer may rest on what the call before it began.
  virtual Readiness ProbeReadiness() = 0;
  // The node cannot go on, for instance because its stored data is damaged.
  virtual void Failed(Status why) = 0;
};

}  // namespace holdfast
