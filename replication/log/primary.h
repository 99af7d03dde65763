#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "replication/group.h"
#include "replication/log/driver.h"
#include "replication/log/persister.h"
#include "replication/log/repair.h"
#include "replication/log/snapshotter.h"
#include "replication/state_machine.h"

namespace holdfast {

// The log thread. On any node it writes what the core has queued. While the node leads, it also
// cuts the state machine's epochs into entries and reports their fate. A single node whose replies
// wait for no sync saves two changes of thread, by having the caller of Wake do short cuts. Any
// thread may call it.
class Primary {
 public:
  using Done = std::function<void(Status)>;
  // Given the entry that a cut ended with, or nothing if the node does not lead.
  using AfterCut = std::function<void(std::optional<consensus::Index>)>;
  // What the machine's memory holds once the node has stopped leading.
  struct Ending {
    consensus::Position committed;
    // Unless it is unset, the machine awaits a repair, and has executed these cuts since.
    std::optional<Repair::Tail> tail;
  };

  Primary(Driver& driver, Persister& persister, Snapshotter& snapshotter, StateMachine& machine,
          bool logging);
  // `logged` comes on the log thread after entries were stored, at least for each megabyte.
  void Start(std::function<void()> logged);
  void Stop();

  // The machine has applied all that `view` calls committed. A sole member whose store has failed
  // leads too, for reads only.
  void Begin(const LogView& view);
  // Whether End must be called. For use under the driver's lock.
  bool Deposed(const LogView& view) const;
  // Nothing if the machine holds writes that were never meant for the log, and must be rebuilt.
  std::optional<Ending> End();
  bool active() const { return active_; }
  // The newest entry that it has acknowledged ahead of its commit. For use under the driver's lock.
  consensus::Position released() const { return {released_, term_}; }
  // The driver's `changed` hook.
  void Observe(const LogView& view, const consensus::Core& core);

  void Wake();
  // The core has queued a write, or a snapshot is offered.
  void Notify();
  bool HoldsLease() const;
  // `then` comes on the log thread, once a cut has taken all that was executed before this call.
  void AfterNextCut(AfterCut then);
  // As StateMachine::CopyAtNextCut. `then` is told of that very cut.
  Result<std::shared_ptr<KeyCopy>> CopyAtNextCut(std::string keys, AfterCut then);
  // Pauses the machine, and waits until all that it has executed is committed.
  bool Drain(consensus::Duration timeout);
  void Unpause();
  // Runs `action` at a moment when no cut is between the machine and the core.
  void BetweenCuts(const std::function<void()>& action);

  void SetDurability(Durability durability);
  void HoldWrites(bool held) { machine_.HoldWrites(held); }
  void SetLogging(bool logging, const Done& done);
  bool wants_logging() const { return wants_logging_; }
  // Whether snapshot and log together hold all of the machine's state.
  bool fully_logged() const { return log_ == Log::kOn; }
  // Writes fail with `why` while there is a log to write.
  void RefuseWrites(Status why);
  // Writes fail with `why`, because another primary claims the same peers.
  void SetRival(Status why);

 private:
  enum class Log : uint8_t {
    kOn,
    kOff,
    // Entries would build on state that is not stored yet, so no cut is made until a snapshot is.
    kTurningOn,
  };
  struct PendingCut {
    uint64_t epoch;
    consensus::Position position;
    std::shared_ptr<const std::string> effects = nullptr;  // Until it commits, if it has any.
  };

  // What a cut may take for granted.
  struct Office {
    LogView view;
    uint64_t leadership;
    bool may_cut;
  };

  Office CurrentOffice() const;
  // Cuts and writes on the calling thread, if neither has to wait. False if it has made no cut.
  bool CutAtOnce();
  void Round();
  void CutOnce();
  std::optional<consensus::Position> CutEpoch(const LogView& view, uint64_t term,
                                              std::unique_lock<std::mutex>& turn);
  std::optional<consensus::Position> Propose(Cut cut, bool force_entry, uint64_t term,
                                             std::unique_lock<std::mutex>& turn);
  void TurnedOn(const Status& stored);
  void UpdateRefusal();

  Driver& driver_;
  Persister& persister_;
  Snapshotter& snapshotter_;
  StateMachine& machine_;
  std::atomic<bool> active_ = false;
  std::atomic<bool> cut_wanted_ = false;
  std::atomic<bool> wants_logging_;
  std::atomic<Log> log_ = Log::kOn;
  // Every batch reads it, so it has a cache line to itself.
  alignas(64) std::atomic<consensus::Time> lease_until_{};
  alignas(64) std::atomic<std::thread::id> log_thread_;
  std::atomic<std::thread::id> cutting_thread_;  // The one that is in CutAtOnce.
  std::atomic<bool> replies_skip_sync_ = false;
  std::atomic<consensus::Time> last_work_{};
  std::function<void()> logged_;

  std::mutex turn_;  // For the machine's calls that come one at a time. Before the driver's lock.
  Repair::Tail unproposed_;      // Under that: the cuts that are not, or not wholly, in the log.
  size_t unreported_bytes_ = 0;  // Likewise.

  // Under the driver's lock.
  uint64_t leadership_ = 0;  // Counts Begin and End.
  bool reporting_ = false;
  uint64_t history_ = 0;
  consensus::Term term_ = 0;
  consensus::Position newest_;     // Of the cuts, or where the term began.
  consensus::Position committed_;  // Likewise.
  Durability durability_ = Durability::kMajoritySynced;
  consensus::Index released_ = 0;
  // Up to here entries were released under a weaker setting than today's.
  consensus::Index weakly_released_ = 0;
  std::deque<PendingCut> unreleased_;
  std::deque<PendingCut> uncommitted_;

  std::mutex mutex_;
  std::vector<AfterCut> after_cut_;
  Status short_of_space_;
  Status rival_;
  Status read_only_;  // From a failed store, until the log is on again.

  Worker worker_;
};

}  // namespace holdfast
