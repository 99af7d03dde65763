#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "cluster/sentinel_events.h"
#include "cluster/sentinel_view.h"
#include "node/engine/engine_observer.h"
#include "node/features/group_handle.h"
#include "node/features/sentinel/unresolved_hosts.h"

namespace holdfast {

class Broker;
class ClientRegistry;
class Dispatcher;
class LiveSettings;
class PubSub;

// What clients on the Sentinel port ask and hear of the group. Any thread.
class Sentinel final : private EngineObserver {
 public:
  using Waiter = std::function<void(const SentinelView&)>;

  Sentinel(Dispatcher& dispatcher, GroupHandle& group, PubSub& pubsub);

  Group& group() const { return *group_; }
  // As of now.
  SentinelView View();
  // Calls `waiter` once, on any thread, when the view no longer ExpectsPrimary. That is within two
  // seconds, and each connection has one waiter at most.
  void AwaitElection(Waiter waiter);

 private:
  void Tick() override;
  Status WillLead(Work& work) override;
  void StatusChanged(const GroupStatus& status) override;
  // Under `mutex_`. It also calls the waiters, if their time has come.
  void Update(const GroupStatus& status);

  LiveSettings& settings_;
  ClientRegistry& clients_;
  GroupHandle& group_;
  Broker& broker_;
  SentinelEvents events_;
  UnresolvedHosts unresolved_;
  std::atomic<bool> was_replica_ = false;  // Of another member, since this one last led.

  std::mutex mutex_;
  SentinelView view_;
  std::vector<Waiter> waiters_;
};

}  // namespace holdfast
