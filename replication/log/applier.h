#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "replication/log/arrivals.h"
#include "replication/log/driver.h"
#include "replication/log/primary.h"
#include "replication/log/repair.h"
#include "replication/log/snapshotter.h"
#include "replication/state_machine.h"

namespace holdfast {

// The thread that keeps the state machine in step with the log: it loads the snapshot, applies what
// commits, and hands the machine to the Primary while this node leads. Any thread may call it.
class Applier {
 public:
  struct Progress {
    consensus::Index applied = 0;
    uint64_t loaded_bytes = 0;
    uint64_t bytes_to_load = 0;
    bool current = false;  // Not loading, and not about to.
  };

  Applier(Store& store, Driver& driver, Snapshotter& snapshotter, Primary& primary,
          Arrivals& arrivals, KeySource& keys, StateMachine& machine);

  // `opened` comes once all that the store holds has loaded, and `role_changed` when leading begins
  // or ends.
  void Start(std::function<Status()> opened, std::function<void()> role_changed);
  // Before Start. `moved` comes whenever `progress` may have changed.
  void OnProgress(std::function<void()> moved) { moved_ = std::move(moved); }
  // From now on it only ends leading, and begins nothing.
  void WindDown() { winding_down_ = true; }
  // After Driver::Interrupt.
  void Stop() { worker_.Stop(); }
  Progress progress(const LogView& view) const;

 private:
  enum class Task : uint8_t {
    kNone,
    kStepDown,
    kRepair,
    kLoad,
    kApply,
    kLead,
    kEndLoading,
    kSnapshot
  };

  Task NextTask(const LogView& view) const;
  Status Round();
  Status FirstLoad();
  Status Load();
  Status LoadSnapshot(PieceReader& reader);
  Status ApplyUpTo(consensus::Index last);
  Status Apply(const StoredEntry& entry);
  Status Lead(const LogView& view);
  Status StepDown();
  // Given the outcome of a part of the repair, serves the data once it is whole, or plans a reload.
  Status AfterRepairing(Status outcome);
  Status EndLoading();
  void StartSnapshot();
  void MoveTo(consensus::Position position);
  void CountLoaded(uint64_t bytes);
  Status Unreadable(const Status& why) const;

  Store& store_;
  Driver& driver_;
  Snapshotter& snapshotter_;
  Primary& primary_;
  Arrivals& arrivals_;
  StateMachine& machine_;
  std::function<Status()> opened_;
  std::function<void()> role_changed_;
  std::function<void()> moved_;

  // These belong to the worker, and to predicates that it is waiting on.
  bool started_ = false;
  bool starved_ = false;  // The last round ran short of descriptors or memory, and is tried again.

  bool sound_ = false;  // The machine's state is that of the log at `applied_`, but for a repair.
  Repair repair_;

  consensus::Position applied_;
  std::optional<std::string> fragments_;
  consensus::Time load_began_{};
  consensus::Time report_at_{};

  std::atomic<bool> winding_down_ = false;
  std::atomic<bool> loading_ = true;
  std::atomic<uint64_t> history_ = 0;
  std::atomic<consensus::Index> applied_index_ = 0;
  std::atomic<uint64_t> loaded_bytes_ = 0;
  std::atomic<uint64_t> bytes_to_load_ = 0;
  Worker worker_;
};

}  // namespace holdfast
