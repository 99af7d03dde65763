#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>

namespace holdfast {

// The node's latest batches of hints, numbered, for other members to have. It keeps some seconds
// and some megabytes of them. Any thread.
class HintBacklog {
 public:
  struct Portion {
    uint64_t first = 0;  // Later than what was asked for if batches were dropped.
    uint64_t end = 0;
    std::string batches;  // See PutBatch.
    bool more = false;
  };

  void Add(std::string batch);
  void DropOutdated();
  Portion From(uint64_t number) const;
  // Whether a batch was added within this time.
  bool AddedWithin(int64_t ms) const;

 private:
  struct Kept {
    std::string batch;
    int64_t made_ms;
  };

  mutable std::mutex mutex_;
  std::deque<Kept> kept_;
  uint64_t first_ = 0;
  size_t bytes_ = 0;
};

}  // namespace holdfast
