#include "node/features/replication/primary_changes.h"

#include <utility>

#include "base/clock.h"

namespace holdfast {

void PrimaryChanges::StatusChanged(const GroupStatus& status) {
  constexpr size_t kKept = 32;
  const int64_t now_ms = MonotonicMs();
  const std::lock_guard lock(mutex_);
  const bool linked = status.link_up || status.role == Role::kPrimary;
  if (std::exchange(linked_, linked) && !linked) unlinked_at_ms_ = now_ms;
  if (!status.primary) {
    if (!lost_at_ms_) lost_at_ms_ = now_ms;
    return;
  }
  const int64_t lost_at_ms = std::exchange(lost_at_ms_, std::nullopt).value_or(now_ms);
  Change change{.unix_ms = UnixMs(), .term = status.term, .primary = *status.primary};
  if (!changes_.empty()) {
    if (changes_.front().primary == change.primary && changes_.front().term == change.term) return;
    change.former = changes_.front().primary;
    change.gap_ms = now_ms - lost_at_ms;
    ++failovers_;
  }
  changes_.push_front(std::move(change));
  if (changes_.size() > kKept) changes_.pop_back();
}

std::deque<PrimaryChanges::Change> PrimaryChanges::Latest() const {
  const std::lock_guard lock(mutex_);
  return changes_;
}

uint64_t PrimaryChanges::failovers() const {
  const std::lock_guard lock(mutex_);
  return failovers_;
}

std::optional<int64_t> PrimaryChanges::LinkDownMs() const {
  const std::lock_guard lock(mutex_);
  if (linked_) return 0;  // The news is on its way.
  return unlinked_at_ms_ ? std::optional(MonotonicMs() - *unlinked_at_ms_) : std::nullopt;
}

}  // namespace holdfast
