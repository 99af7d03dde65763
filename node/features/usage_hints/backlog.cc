#include "node/features/usage_hints/backlog.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "node/features/usage_hints/hint_batch.h"

namespace holdfast {
namespace {

constexpr int64_t kKeptMs = 5000;
constexpr size_t kKeptBytes = size_t{16} << 20;
constexpr size_t kPortionBytes = size_t{512} << 10;

}  // namespace

void HintBacklog::Add(std::string batch) {
  batch.shrink_to_fit();
  {
    const std::lock_guard lock(mutex_);
    bytes_ += batch.size();
    kept_.push_back({std::move(batch), MonotonicMs()});
  }
  DropOutdated();
}

void HintBacklog::DropOutdated() {
  const std::lock_guard lock(mutex_);
  const int64_t oldest_ms = MonotonicMs() - kKeptMs;
  for (; !kept_.empty() && (bytes_ > kKeptBytes || kept_.front().made_ms < oldest_ms); ++first_) {
    bytes_ -= kept_.front().batch.size();
    kept_.pop_front();
  }
}

HintBacklog::Portion HintBacklog::From(uint64_t number) const {
  const std::lock_guard lock(mutex_);
  const uint64_t end = first_ + kept_.size();
  Portion portion;
  portion.first = portion.end = std::clamp(number, first_, end);
  for (; portion.end != end && portion.batches.size() < kPortionBytes; ++portion.end) {
    const Kept& kept = kept_[portion.end - first_];
    PutBatch(portion.batches, kept.batch, MonotonicMs() - kept.made_ms);
  }
  portion.more = portion.end != end;
  return portion;
}

bool HintBacklog::AddedWithin(int64_t ms) const {
  const std::lock_guard lock(mutex_);
  return !kept_.empty() && MonotonicMs() - kept_.back().made_ms < ms;
}

}  // namespace holdfast
