#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replication/state_machine.h"
#include "tests/node/engine/simulation/dice.h"
#include "tests/node/engine/simulation/history.h"
#include "tests/node/engine/simulation/log_fault.h"
#include "tests/node/engine/simulation/replayed_keys.h"

namespace holdfast::simulation {

class SimulatedRuntime;

// The replica group, as one of its machines sees it. It makes the calls of Primary and Applier, in
// their order, at times that a seed picks, and writes what the log holds into the history. Nothing
// else in the simulation calls a StateMachine. For the runtime's thread.
class SimulatedLog final : public MachineLog {
 public:
  struct Options {
    uint64_t seed = 0;
    bool releases_early = false;  // As under `appendfsync everysec`.
    LogFault fault = LogFault::kNone;
  };

  SimulatedLog(StateMachine& machine, SimulatedRuntime& runtime, History& history,
               const Options& options);

  void Wake() override { woken_ = true; }
  void SyncSoon() override {}
  bool HoldsLease() const override;
  GroupStatus status() const override { return {}; }

  // The group's thread. It follows and leads in turn.
  void Run();
  // Has Run take a last snapshot as the primary, and return.
  void Finish() { finishing_ = true; }

  // Whether it keeps no request waiting, and has nothing to do for now.
  bool settled() const { return resting_ && reported_.committed == last_cut_ && arrivals_.empty(); }
  // When it last let writes go on after a pause.
  int64_t resumed_us() const { return resumed_us_; }

 private:
  class Snapshot;
  struct Reported {
    uint64_t released = 0;
    uint64_t committed = 0;
  };
  struct Arrival {
    uint64_t number;
    size_t entries;  // It is settled once that many are applied.
  };

  // As a replica.
  void Load();
  void Follow();
  // False if the machine has to be reloaded after all.
  bool Repair(const std::vector<std::string>& lost);
  void RestoreSome(std::string_view keys);
  void ReceiveAnotherEntry();
  // Tells the machine of the entries that it has not heard of, the last of which has `effects`.
  void Announce(std::optional<std::string_view> effects);
  void ApplyCommitted();
  void EndLoading();
  std::string AnotherPrimarysEffects();

  // As the primary. Lead returns false once it has finished, and HandOver if it was called off.
  bool Lead();
  // Cuts whenever it is woken.
  void ServeUntil(const std::function<bool()>& done);
  void ServeFor(int64_t us);
  void CutEpoch(bool with_snapshot);
  void CopyKeys();
  void ReportLater(uint64_t epoch);
  void Report(uint64_t epoch, size_t entries, bool commit);
  bool HandOver();
  void StepDown();

  void Append(std::string effects);
  void Truncate(size_t entries);
  std::shared_ptr<Snapshot> NewSnapshot();
  bool snapshot_running() const;
  void Rest(const std::function<bool()>& until);
  void Expect(const Status& status, const char* kind);

  StateMachine& machine_;
  SimulatedRuntime& runtime_;
  History& history_;
  const Options options_;
  Dice dice_;
  const int slowest_commit_us_;
  int events_left_;

  std::vector<std::string> entries_;
  ReplayedKeys replayed_;                             // All of those.
  std::vector<std::shared_ptr<Snapshot>> snapshots_;  // Of entries that the log still has.
  std::shared_ptr<Snapshot> newest_snapshot_;
  std::string held_back_;  // By kSplitsCuts.
  std::deque<Arrival> arrivals_;
  uint64_t last_arrival_ = 0;
  bool loading_ = true;
  bool resting_ = false;
  bool finishing_ = false;
  int64_t resumed_us_ = INT64_MIN;

  // Of the present term.
  bool woken_ = false;
  bool reporting_ = false;
  bool deposed_ = false;
  int64_t lease_from_us_ = 0;
  uint64_t last_cut_ = 0;
  Reported reported_;
};

}  // namespace holdfast::simulation
