#pragma once

#include <mutex>
#include <optional>

#include "replication/group/apply_lag.h"
#include "replication/log/applier.h"
#include "replication/log/driver.h"
#include "replication/log/primary.h"
#include "replication/membership/mesh.h"
#include "replication/state_machine.h"

namespace holdfast {

// Works out how fit this node is to be primary, and tells the core and the other members. Any
// thread may call it, but not under the driver's lock.
class ReadinessWatch {
 public:
  ReadinessWatch(Driver& driver, const Primary& primary, const Applier& applier,
                 StateMachine& machine, Mesh& mesh)
      : driver_(driver), primary_(primary), applier_(applier), machine_(machine), mesh_(mesh) {}

  // Call it several times a second, and when the role changes.
  void Review();

 private:
  Readiness Judge();
  // Under the driver's lock. Nothing if it is for the machine to say.
  std::optional<Readiness> JudgeByLog(const LogView& view, const consensus::Core& core);

  Driver& driver_;
  const Primary& primary_;
  const Applier& applier_;
  StateMachine& machine_;
  Mesh& mesh_;

  std::mutex mutex_;  // Before the driver's lock.
  ApplyLag lag_;
  Readiness announced_ = Readiness::kLoading;
};

}  // namespace holdfast
