#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace holdfast {

// What a reply must wait for before anyone may see it. Zero is nothing.
struct Hold {
  uint64_t released = 0;   // An epoch that must be as durable as the settings ask.
  uint64_t committed = 0;  // An epoch that must be synced on a majority, whatever they ask.

  void Add(const Hold& other) {
    released = std::max(released, other.released);
    committed = std::max(committed, other.committed);
  }
  bool operator==(const Hold&) const = default;
};

// How far the log has come. Any thread.
class CommitMarks {
 public:
  // Past this, connections stop running writes until the log catches up.
  static constexpr int64_t kMaxUncommittedBytes = int64_t{64} << 20;

  // A shard counts an epoch's effects in whole steps, so that it seldom writes the count. The log
  // adds the rest when it takes them.
  static constexpr size_t InWholeSteps(size_t bytes) { return bytes & ~((size_t{64} << 10) - 1); }

  uint64_t released() const { return released_; }
  uint64_t committed() const { return committed_; }
  bool Allow(const Hold& hold) const {
    return hold.released <= released_ && hold.committed <= committed_;
  }
  int64_t uncommitted_bytes() const { return uncommitted_bytes_.load(std::memory_order_relaxed); }
  bool saturated() const { return saturated_.load(std::memory_order_relaxed) > 0; }

  void Release(uint64_t epoch) { Raise(released_, epoch); }
  void Commit(uint64_t epoch) {
    Raise(released_, epoch);
    Raise(committed_, epoch);
  }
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

  std::atomic<uint64_t> released_ = 0;
  std::atomic<uint64_t> committed_ = 0;
  // Apart from the byte count, so that readers do not share a cache line with every writer.
  std::atomic<int> saturated_ = 0;
  alignas(64) std::atomic<int64_t> uncommitted_bytes_ = 0;
};

}  // namespace holdfast
