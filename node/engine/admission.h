#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>

namespace holdfast {

// CLIENT PAUSE, and the wait of FAILOVER. Any thread.
class ClientPause {
 public:
  bool writes() const { return writes_.load(std::memory_order_relaxed); }
  bool all() const { return all_.load(std::memory_order_relaxed); }

  // A pause that is running only gets longer and stricter.
  void Begin(int64_t until_ms, bool pause_all) {
    const std::lock_guard lock(mutex_);
    until_ms_ = std::max(until_ms_, until_ms);
    writes_ = begun_ = true;
    all_ = all_ || pause_all;
  }

  // Returns whether it ended one.
  bool EndIfDue(int64_t now_ms) {
    const std::lock_guard lock(mutex_);
    if (!begun_ || now_ms < until_ms_) return false;
    until_ms_ = 0;
    all_ = begun_ = false;
    writes_ = held_;
    return true;
  }

  // Apart from the above, so that neither ends the other.
  void HoldWrites(bool held) {
    const std::lock_guard lock(mutex_);
    held_ = held;
    writes_ = held || begun_;
  }

 private:
  std::mutex mutex_;
  int64_t until_ms_ = 0;
  bool begun_ = false;
  bool held_ = false;
  std::atomic<bool> writes_ = false;
  std::atomic<bool> all_ = false;
};

class Node;

// After each beginning and end, so that work which is on its way to the shards heeds it.
void AnnouncePause(Node& node);

}  // namespace holdfast
