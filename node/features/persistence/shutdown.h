#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "base/result.h"
#include "node/engine/engine_observer.h"

namespace holdfast {

class Availability;
class Engine;
class Saver;

// The way from a signal, SHUTDOWN or a fatal error to a node that runs no more commands.
class Shutdown final : private EngineObserver {
 public:
  enum class Snapshot : uint8_t { kIfSettingsAsk, kTake, kSkip };

  struct Request {
    Snapshot snapshot = Snapshot::kIfSettingsAsk;
    bool force = false;  // Stop even if the snapshot fails.
    std::function<void()> refused;
  };

  // Call before any thread starts, so that the signals reach none of them.
  static void HoldSignals();

  Shutdown(Engine& engine, const Availability& availability, Saver& saver);

  // Any thread may call these two.
  void Ask(Request request);
  // The first error that the node has failed with. The group may still fail while it stops.
  Status failure() const;

  // On the main thread. Returns once it is time to stop, with commands paused and any snapshot
  // taken.
  void Await();

 private:
  void Failed(const Status& why) override;
  void FinishCommands();
  Status SaveIfWanted(const Request& request);

  Engine& engine_;
  const Availability& availability_;
  Saver& saver_;
  mutable std::mutex mutex_;
  std::vector<Request> requests_;
  Status failure_;
};

}  // namespace holdfast
