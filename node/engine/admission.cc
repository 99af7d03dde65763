#include "node/engine/admission.h"

#include <algorithm>

#include "node/engine/engine.h"

namespace holdfast {

Ticket Admission::ChangeRole(const std::function<void(Ticket&)>& change, Job* first) {
  const Ticket former = engine_.scheduler().Change(
      [&](Ticket& ticket) {
        change(ticket);
        // In such an order that a node on its way to or from leading never seems a loaded replica.
        if (ticket.loading) loading_ = true;
        leading_ = ticket.leading;
        loading_ = ticket.loading;
      },
      first);
  engine_.NoteProgress();
  return former;
}

void Admission::Pause(Pauser who, bool paused) {
  const auto bit = static_cast<unsigned>(who);
  ChangeRole([&](Ticket& ticket) {
    pausers_ = paused ? pausers_ | bit : pausers_ & ~bit;
    ticket.paused = pausers_ != 0;
  });
}

void Admission::PauseClients(int64_t until_ms, bool reads_too) {
  {
    const std::lock_guard lock(mutex_);
    clients_paused_until_ms_ = std::max(clients_paused_until_ms_, until_ms);
    writes_paused_ = clients_paused_ = true;
    reads_paused_ = reads_paused_ || reads_too;
  }
  AnnounceWritePause();
}

void Admission::EndClientPauseIfDue(int64_t now_ms) {
  {
    const std::lock_guard lock(mutex_);
    if (!clients_paused_ || now_ms < clients_paused_until_ms_) return;
    clients_paused_until_ms_ = 0;
    reads_paused_ = clients_paused_ = false;
    writes_paused_ = writes_held_;
  }
  AnnounceWritePause();
}

void Admission::HoldWrites(bool held) {
  {
    const std::lock_guard lock(mutex_);
    writes_held_ = held;
    writes_paused_ = held || clients_paused_;
  }
  AnnounceWritePause();
}

void Admission::AnnounceWritePause() {
  engine_.scheduler().Change([this](Ticket& ticket) { ticket.writes_paused = writes_paused(); });
  engine_.NoteProgress();
}

void Admission::RefuseWrites(Status why) {
  const bool refusing = !why.ok();
  // Work with an earlier ticket may still ask for the reason, so that is never taken away.
  if (refusing) {
    const std::lock_guard lock(mutex_);
    refusal_ = std::move(why);
  }
  engine_.scheduler().Change([&](Ticket& ticket) { ticket.refusing = refusing; });
}

Status Admission::refusal() const {
  const std::lock_guard lock(mutex_);
  return refusal_;
}

}  // namespace holdfast
