// Messages that are not stored, cut into parts that fit a frame and joined again.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "replication/transport/network.h"

namespace holdfast {

using SharedMessage = std::shared_ptr<const std::string>;

// Any thread may call it.
class BroadcastQueue {
 public:
  // Drops the message if the receiver is too far behind.
  void Push(SharedMessage message);
  bool empty() const;
  // Adds about a megabyte at most.
  void MoveInto(peer::Frame& frame);
  void Clear();

 private:
  mutable std::mutex mutex_;
  std::deque<SharedMessage> messages_;
  size_t bytes_ = 0;
  size_t sent_of_first_ = 0;
};

// One for each link.
class BroadcastJoiner {
 public:
  Status Take(const peer::Frame& frame, const std::function<void(std::string)>& deliver);

 private:
  std::string message_;
};

}  // namespace holdfast
