#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace holdfast {

// What a reply must wait for before anyone may see it.
struct Hold {
  uint64_t term = 0;       // Of CommitMarks. Zero if there is nothing to wait for.
  uint64_t released = 0;   // An epoch that must be as durable as the settings ask.
  uint64_t committed = 0;  // An epoch that must be synced on a majority, whatever they ask.

  void Add(const Hold& other) {
    if (other.term == 0) return;
    // What depends on a lost term is lost, whatever else it waits for.
    term = term == 0 ? other.term : std::min(term, other.term);
    released = std::max(released, other.released);
    committed = std::max(committed, other.committed);
  }
  bool operator==(const Hold&) const = default;
};

enum class Fate : uint8_t {
  kPending,
  kCommitted,  // As far as the hold asks.
  kLost,       // This node stopped leading. It will never know, so nobody may be told.
};

// How far the log has come. Any thread.
class CommitMarks {
 public:
  // Past this, connections stop running writes until the log catches up.
  static constexpr int64_t kMaxUncommittedBytes = int64_t{64} << 20;

  // A shard counts an epoch's effects in whole steps, so that it seldom writes the count. The log
  // adds the rest when it takes them.
  static constexpr size_t InWholeSteps(size_t bytes) { return bytes & ~((size_t{64} << 10) - 1); }

  Fate FateOf(const Hold& hold) const {
    if (hold.term == 0) return Fate::kCommitted;
    // In this order: the marks pass the epochs of a term that has ended once the next begins.
    const bool passed = hold.released <= released_ && hold.committed <= committed_;
    return hold.term != term_ ? Fate::kLost : passed ? Fate::kCommitted : Fate::kPending;
  }

  // Numbers the stretches of time in which this process leads: the present one, or else the next.
  uint64_t term() const { return term_; }
  // No new hold has to wait for these epochs. Whether one of them committed, only FateOf knows.
  uint64_t settled_for_replies() const { return released_; }
  uint64_t settled_for_commits() const { return committed_; }

  int64_t uncommitted_bytes() const { return uncommitted_bytes_.load(std::memory_order_relaxed); }
  bool saturated() const { return saturated_.load(std::memory_order_relaxed) > 0; }

  // The rest is for the engine.
  void Release(uint64_t epoch) { Raise(released_, epoch); }
  void Commit(uint64_t epoch) {
    Raise(released_, epoch);
    Raise(committed_, epoch);
  }
  // Keys may still be marked with earlier epochs, which nobody will report. What those wrote has
  // either committed or been undone.
  void BeginTerm(uint64_t first_epoch) { Commit(first_epoch - 1); }
  void EndTerm() { ++term_; }

  void AddUncommitted(int64_t bytes) {
    const int64_t before = uncommitted_bytes_.fetch_add(bytes, std::memory_order_relaxed);
    const int step =
        int{before + bytes > kMaxUncommittedBytes} - int{before > kMaxUncommittedBytes};
    if (step != 0) saturated_ += step;
  }

 private:
  static void Raise(std::atomic<uint64_t>& mark, uint64_t epoch) {
    for (uint64_t seen = mark; seen < epoch && !mark.compare_exchange_weak(seen, epoch);) {
    }
  }

  std::atomic<uint64_t> term_ = 1;
  std::atomic<uint64_t> released_ = 0;
  std::atomic<uint64_t> committed_ = 0;
  // Apart from the byte count, so that readers do not share a cache line with every writer.
  std::atomic<int> saturated_ = 0;
  alignas(64) std::atomic<int64_t> uncommitted_bytes_ = 0;
};

}  // namespace holdfast
