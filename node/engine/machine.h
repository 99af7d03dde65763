#pragma once

#include <memory>
#include <string>

#include "node/engine/epoch_cutter.h"
#include "node/engine/readiness_probe.h"
#include "node/engine/replayer.h"
#include "replication/state_machine.h"

namespace holdfast {

class Engine;
class EngineObserver;

// The engine, as the replica group drives it. StateMachine says which thread may call what.
class Machine final : public StateMachine {
 public:
  explicit Machine(Engine& engine) : engine_(engine), replayer_(engine), cutter_(engine) {}

  void BeginLoading() override;
  void EndLoading() override;
  Status Apply(std::string effects) override { return replayer_.Apply(std::move(effects)); }
  Status Drain() override { return replayer_.Drain(); }
  void BeginSnapshot(std::shared_ptr<SnapshotSink> sink) override;
  void PrepareToLead() override;
  void BeginLeading(bool logging) override;
  Cut CutEpoch(bool logging, std::shared_ptr<SnapshotSink> sink) override;
  void Pause(bool paused) override;
  bool EndLeading() override;
  void Released(uint64_t epoch) override;
  void Committed(uint64_t epoch) override;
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
};

}  // namespace holdfast
