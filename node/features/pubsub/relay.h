#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "node/command/subscriptions.h"
#include "node/engine/commit_marks.h"

namespace holdfast {

class Engine;

// Takes what is published here to the subscribers of other nodes, in order, once the
// publisher's earlier writes are safe. What waits for writes that are lost is dropped. Any thread.
class Relay {
 public:
  using Visitor =
      std::function<void(Space space, std::string_view channel, std::string_view message)>;

  // `carry` takes each packet, on worker 0, to those nodes, which Unpack it.
  Relay(Engine& engine, std::function<void(std::string)> carry)
      : engine_(engine), carry_(std::move(carry)) {}

  // Whether this node leads others.
  bool wanted() const { return wanted_.load(std::memory_order_relaxed); }
  void SetWanted(bool is_wanted) { wanted_ = is_wanted; }

  void Send(Space space, std::string_view channel, std::string_view message, const Hold& hold);
  static void Unpack(std::string_view packed, const Visitor& visit);

 private:
  // On worker 0, for as long as anything waits.
  void SendAllowed();

  Engine& engine_;
  const std::function<void(std::string)> carry_;
  std::atomic<bool> wanted_ = false;
  std::mutex mutex_;
  std::deque<std::pair<Hold, std::string>> waiting_;
  size_t waiting_bytes_ = 0;
  bool sending_ = false;
};

}  // namespace holdfast
