#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "node/command/command_observer.h"

namespace holdfast {

class Client;

// The clients in MONITOR mode. A client's own thread adds and removes it; any thread feeds.
class Monitors final : public CommandObserver {
 public:
  explicit Monitors(CommandObservers& observers) : observers_(observers) {}

  // Until RESET, or until the connection closes.
  void Add(Client& client);

 private:
  class Membership;

  void Starts(Call& call) override;
  void Ran(Call& call, const Measured& measured) override;
  void Remove(Client& client);
  void Feed(Call& call);

  CommandObservers& observers_;
  std::atomic<bool> any_ = false;
  std::mutex mutex_;
  std::vector<Client*> clients_;
};

}  // namespace holdfast
