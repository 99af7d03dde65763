#include "replication/log/repair.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace holdfast {
namespace {

using consensus::Index;
using namespace std::chrono_literals;

constexpr auto kStaleReadsPatience = 1s;
constexpr auto kRetryAfter = 20ms;
constexpr auto kLookPeriod = 100ms;

// Longer than it takes to notice that the new primary has failed too.
consensus::Duration FetchPatience(const LogView& view) { return 2s + 2 * view.timing.timeout; }

}  // namespace

Status Repair::Begin(Tail tail) {
  state_ = State();
  state_->tail = std::move(tail);
  state_->led_at = BootTime();
  return state_->tail.empty() ? Undo() : Ok();
}

Result<bool> Repair::Confirms(std::string_view effects) {
  if (!state_ || state_->undone) return false;
  const bool same = effects == *state_->tail.front();
  if (same) state_->tail.pop_front();
  if (!same || state_->tail.empty()) TRY(Undo());
  return same;
}

Status Repair::TermBegins() { return state_ && !state_->undone ? Undo() : Ok(); }

Status Repair::Undo() {
  const Tail tail = std::exchange(state_->tail, {});
  std::vector<std::string_view> lost;
  for (const auto& effects : tail) lost.emplace_back(*effects);
  state_->undone = true;
  TRY(machine_.Undo(lost));
  return EndIfWhole();
}

Status Repair::EndIfWhole() {
  TRY(const std::string keys, machine_.MissingKeys());
  if (keys.empty()) state_.reset();
  return Ok();
}

Index Repair::Limit(const LogView& view) const {
  return state_ && state_->fetched ? std::min(view.commit, state_->fetched->index) : view.commit;
}

bool Repair::Due(const LogView& view, Index applied) const {
  if (!view.running || view.alone) return true;
  if (state_->fetched && applied >= state_->fetched->index) return true;
  if (view.leader == consensus::kNobody) return BootTime() >= state_->look_at;
  if (view.leading) return view.serving && applied == view.last;
  return state_->undone && !state_->fetched;
}

Status Repair::Step(const LogView& view, Index applied) {
  if (!view.running || view.alone) return Error("it has no primary to ask");
  if (state_->fetched && applied >= state_->fetched->index) return Restore(view);
  if (view.leader == consensus::kNobody) return AwaitSuccessor();
  // Elected while it is not ready, a node hands over if another member is. That is worth a wait,
  // since the group would have no primary during a reload.
  Status status = view.leading ? Tolerate(view, Error("it was elected again"), view.timing.timeout)
                               : Fetch(view);
  state_->led_at = BootTime();
  return status;
}

Status Repair::Fetch(const LogView& view) {
  if (!source_.CanAsk(view.leader)) return Error("the new primary is of an earlier release");
  TRY(std::string keys, machine_.MissingKeys());
  Result<KeySource::Fetched> fetched = source_.Fetch(view, std::move(keys));
  if (!fetched.ok()) return Tolerate(view, std::move(fetched).status(), FetchPatience(view));
  state_->fetched = *std::move(fetched);
  return Ok();
}

Status Repair::Restore(const LogView& view) {
  const std::unique_ptr<KeyCopy> copy = std::move(state_->fetched->copy);
  state_->fetched.reset();
  for (bool more = true; more;) {
    Result<std::string> chunk = copy->Next();
    if (!chunk.ok()) return Tolerate(view, std::move(chunk).status(), FetchPatience(view));
    more = !chunk->empty();
    TRY(machine_.Restore(*std::move(chunk)));
  }
  state_->failing_since.reset();
  return EndIfWhole();
}

Status Repair::AwaitSuccessor() {
  state_->look_at = BootTime() + kLookPeriod;
  if (BootTime() - state_->led_at < kStaleReadsPatience || !machine_.ServesStale()) return Ok();
  return Error("it hears from no primary, and is to serve reads even so");
}

Status Repair::Tolerate(const LogView& view, Status why, consensus::Duration patience) {
  if (std::exchange(state_->failing_term, view.term) != view.term || !state_->failing_since) {
    state_->failing_since = BootTime();
  }
  if (BootTime() - *state_->failing_since >= patience) return why;
  driver_.Await([](const LogView&) { return false; }, kRetryAfter);
  return Ok();
}

}  // namespace holdfast
