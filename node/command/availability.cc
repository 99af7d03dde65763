#include "node/command/availability.h"

#include "node/command/min_replicas.h"
#include "node/config/live_settings.h"
#include "replication/state_machine.h"

namespace holdfast {

Availability::Availability(Engine& engine)
    : engine_(engine), serves_stale_(engine.settings().Get()->replica_serve_stale_data) {
  engine.Observe(*this);
  engine.settings().AfterChange([this](const Settings&, const Settings& changed) {
    serves_stale_ = changed.replica_serve_stale_data;
  });
}

void Availability::StatusChanged(const GroupStatus& status) {
  misplaced_ = !status.misplaced.empty();
  voters_ = VotersIn(status);
  link_up_ = status.role != Role::kPrimary && status.link_up;
}

std::string Availability::Misplacement() const {
  return misplaced_ ? engine_.log().status().misplaced : "";
}

// The link may have come up since the last report, and INFO then says so already.
Status Availability::CheckFresh() const {
  const GroupStatus status = engine_.log().status();
  if (!status.misplaced.empty()) return Error(status.misplaced);
  if (status.link_up) return Ok();
  return Error("MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.");
}

void Availability::SetBusy(Status error) {
  const std::lock_guard lock(mutex_);
  busy_ = !error.ok();
  busy_error_ = std::move(error);
}

Status Availability::BusyError() const {
  const std::lock_guard lock(mutex_);
  return busy_error_;
}

uint64_t Availability::BeginStall(const ShardSet& shards) {
  const std::lock_guard lock(mutex_);
  stalls_.emplace(++last_stall_, shards);
  stalled_ = true;
  return last_stall_;
}

void Availability::EndStall(uint64_t number) {
  {
    const std::lock_guard lock(mutex_);
    stalls_.erase(number);
    stalled_ = !stalls_.empty();
  }
  engine_.NoteProgress();
}

uint64_t Availability::FindStall(const ShardSet& shards) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [number, stalled] : stalls_) {
    for (const int shard : stalled) {
      if (shards.Has(shard)) return number;
    }
  }
  return 0;
}

}  // namespace holdfast
