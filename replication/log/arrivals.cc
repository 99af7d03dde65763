#include "replication/log/arrivals.h"

#include <algorithm>

namespace holdfast {
namespace {

using consensus::EntryKind;
using consensus::Index;

// A cut is read under the driver's lock.
constexpr size_t kMaxGatheredBytes = size_t{8} << 20;
constexpr size_t kMaxPending = 4096;

}  // namespace

void Arrivals::Received(std::span<const StoredEntry> entries) {
  const std::lock_guard lock(mutex_);
  for (const StoredEntry& entry : entries) Take(entry);
}

void Arrivals::Take(const StoredEntry& entry) {
  if (entry.index != seen_ + 1) {
    fragments_.reset();
    entry.index <= seen_ ? LimitTo(entry.index) : Announce(entry.index - 1, std::nullopt);
  }
  seen_ = entry.index;

  const auto kind = static_cast<EntryKind>(entry.kind);
  if (kind == EntryKind::kConfiguration) return;
  if (kind != EntryKind::kNoOp) {
    const std::string& payload = *entry.payload;
    if (fragments_ && fragments_->size() + payload.size() > kMaxGatheredBytes) fragments_.reset();
    if (fragments_ && (kind == EntryKind::kFragment || !fragments_->empty())) {
      *fragments_ += payload;
    }
    if (kind == EntryKind::kFragment) return;
    if (!fragments_) {
      Announce(entry.index, std::nullopt);
    } else {
      const std::string_view effects = fragments_->empty() ? payload : *fragments_;
      if (!effects.empty()) Announce(entry.index, effects);
    }
  }
  fragments_.emplace();
}

void Arrivals::Observe(const LogView& view) {
  if (view.leading) return;
  const std::lock_guard lock(mutex_);
  if (view.history != history_) {
    history_ = view.history;
    applied_ = 0;
    seen_ = UINT64_MAX;
  }
  if (view.last == seen_) return;
  // The log was read from the disk or replaced by a snapshot, or this node has led.
  seen_ = view.last;
  fragments_.reset();
  LimitTo(view.last);
  // A read replica's log grows only by what has committed.
  Announce(view.following ? view.commit : view.last, std::nullopt);
}

void Arrivals::Applied(uint64_t history, Index index) {
  const std::lock_guard lock(mutex_);
  if (history != history_) return;
  applied_ = index;
  Settle();
}

void Arrivals::Announce(Index index, std::optional<std::string_view> effects) {
  if (index <= applied_) return;
  machine_.Received(++last_number_, effects);
  // Far behind, the newest entries are settled together.
  if (pending_.size() == kMaxPending) pending_.pop_back();
  pending_.push_back({last_number_, index});
}

// The entries after `last` are gone, and the log may never grow to their indexes again.
void Arrivals::LimitTo(Index last) {
  for (Pending& pending : pending_) pending.index = std::min(pending.index, last);
  Settle();
}

void Arrivals::Settle() {
  uint64_t number = 0;
  for (; !pending_.empty() && pending_.front().index <= applied_; pending_.pop_front()) {
    number = pending_.front().number;
  }
  if (number != 0) machine_.Settled(number);
}

}  // namespace holdfast
