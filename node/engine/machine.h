#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/engine/epoch_cutter.h"
#include "node/engine/missing_keys.h"
#include "node/engine/readiness_probe.h"
#include "node/engine/replayer.h"
#include "replication/state_machine.h"

namespace holdfast {

class Engine;
class EngineObserver;
class ShardKeyCopy;

// The engine, as the replica group drives it. StateMachine says which thread may call what.
class Machine final : public StateMachine {
 public:
  explicit Machine(Engine& engine) : engine_(engine), replayer_(engine), cutter_(engine) {}

  void BeginLoading() override;
  void EndLoading() override;
  Status Apply(std::string effects) override;
  Status Drain() override { return replayer_.Drain(); }
  void BeginSnapshot(std::shared_ptr<SnapshotSink> sink) override;
  Status Undo(std::span<const std::string_view> lost) override;
  Result<std::string> MissingKeys() override;
  Status Restore(std::string chunk) override;
  bool ServesStale() const override;
  void PrepareToLead() override;
  void BeginLeading(bool logging) override;
  Cut CutEpoch(bool logging, std::shared_ptr<SnapshotSink> sink) override;
  std::optional<Cut> CutIfIdle(size_t max_bytes) override;
  Result<std::shared_ptr<KeyCopy>> CopyAtNextCut(std::string keys) override;
  void Pause(bool paused) override;
  bool EndLeading() override;
  void Released(uint64_t epoch) override;
  void Committed(uint64_t epoch) override;
  void Received(uint64_t number, std::optional<std::string_view> effects) override;
  void Settled(uint64_t number) override;
  void HoldWrites(bool held) override;
  void RefuseWrites(Status why) override;
  void StatusChanged(const GroupStatus& status) override;
  void Deliver(std::string message) override;
  Readiness ProbeReadiness() override { return probe_.Probe(); }
  void Failed(Status why) override;

 private:
  // Asks each observer, with every shard. False if the node has failed, by that or before.
  bool ObserversAgree(Status (EngineObserver::*ask)(Work&));

  Engine& engine_;
  Replayer replayer_;
  EpochCutter cutter_;
  ReadinessProbe probe_{engine_};
  std::vector<std::weak_ptr<ShardKeyCopy>> copies_;  // For the next cut.
  std::string uncut_;                                // The effects of a term's last epoch.
  std::optional<MissingKeySet> missing_;             // From Undo until none is left.
};

}  // namespace holdfast
