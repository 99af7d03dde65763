#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "base/result.h"

namespace holdfast {

class Node;

// The way from a signal, SHUTDOWN or a fatal error to a stopped group.
class Shutdown {
 public:
  enum class Snapshot : uint8_t { kIfSettingsAsk, kTake, kSkip };

  struct Request {
    Snapshot snapshot = Snapshot::kIfSettingsAsk;
    bool force = false;  // Stop even if the snapshot fails.
    std::function<void()> refused;
  };

  // Call before any thread starts, so that the signals reach none of them.
  static void HoldSignals();

  explicit Shutdown(Node& node) : node_(node) {}

  // Any thread may call these two.
  void Ask(Request request);
  void Fail(Status why);

  // On the main thread. Returns once the group has stopped, with the error that made it, if any.
  Status Await();

 private:
  void FinishCommands();
  Status SaveIfWanted(const Request& request);

  Node& node_;
  std::mutex mutex_;
  std::vector<Request> requests_;
  Status failure_;
};

}  // namespace holdfast
