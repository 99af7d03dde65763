#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>

#include "base/worker.h"
#include "cluster/move/message.h"

namespace holdfast {

class Bus;

// Carries messages about moves to other groups' primaries, once, and with no word of their fate.
// Each peer has a thread, so one that is down delays no other. One thread at a time may call it.
class MoveSender {
 public:
  explicit MoveSender(Bus& bus) : bus_(bus) {}

  // It replaces the last one of its kind, if that has not left yet.
  void Send(GroupId to, const moves::Message& message);
  // Ends the threads that have had nothing to do for a while.
  void Tidy();
  void Stop() { routes_.clear(); }

 private:
  struct Route {
    mutable std::mutex mutex;
    std::map<moves::Message::Kind, std::string> waiting;
    bool sending = false;
    std::chrono::nanoseconds used_at{};
    Worker worker;
  };

  void Deliver(GroupId to, Route& route);

  Bus& bus_;
  std::map<GroupId, Route> routes_;
};

}  // namespace holdfast
