#include "replication/log/write_queue.h"

#include <algorithm>
#include <utility>

#include "replication/log/stored_form.h"

namespace holdfast {
namespace {

// One sync covers at most about this much, so that a slow disk is not taken for a stalled one.
constexpr uint64_t kMaxSyncBytes = 8 << 20;

bool IsOnlyEffects(const WriteQueue::Write& write) {
  const Store::Change& change = write.change;
  const auto is_effects = [](const StoredEntry& entry) {
    const auto kind = static_cast<consensus::EntryKind>(entry.kind);
    return kind == consensus::EntryKind::kData || kind == consensus::EntryKind::kFragment;
  };
  return !change.vote && !change.snapshot && !change.damaged &&
         std::all_of(change.entries.begin(), change.entries.end(), is_effects);
}

}  // namespace

const WriteQueue::Write& WriteQueue::Push(const consensus::Write& write,
                                          consensus::Index commit_index) {
  Write queued{write.sequence, 0, {.commit_index = commit_index, .damaged = write.damaged}};
  Store::Change& change = queued.change;
  if (write.ballot) change.vote = StoredVote{write.ballot->term, write.ballot->voted_for};
  if (write.snapshot) {
    INVARIANT(staged_.has_value());
    change.snapshot = staged_;
    change.clear_log = true;
  }
  consensus::Index index = write.first_index;
  for (const consensus::Entry& entry : write.entries) {
    queued.bytes += entry.size;
    change.entries.push_back(ToStored(index++, entry));
  }
  return queue_.emplace_back(std::move(queued));
}

bool WriteQueue::HoldsOnlyEffects() const { return std::ranges::all_of(queue_, IsOnlyEffects); }

WriteQueue::Batch WriteQueue::TakeBatch() {
  Batch batch;
  while (!queue_.empty() && batch.bytes < kMaxSyncBytes) {
    batch.bytes += queue_.front().bytes;
    batch.writes.push_back(std::move(queue_.front()));
    queue_.pop_front();
  }
  return batch;
}

bool WriteQueue::Defer(const Batch& batch) {
  deferred_sequence_ = batch.last_sequence();
  deferred_bytes_ += batch.bytes;
  return deferred_bytes_ >= kMaxSyncBytes;
}

uint64_t WriteQueue::TakeDeferred() {
  deferred_bytes_ = 0;
  return std::exchange(deferred_sequence_, 0);
}

void WriteQueue::Clear() {
  deferred_bytes_ = deferred_sequence_ = 0;
  queue_.clear();
}

}  // namespace holdfast
