#pragma once

#include "cluster/sentinel_events.h"
#include "node/engine/engine_observer.h"
#include "node/features/group_handle.h"

namespace holdfast {

class Broker;
class Dispatcher;
class LiveSettings;
class PubSub;

// What clients on the Sentinel port ask and hear of the group. Any thread.
class Sentinel final : private EngineObserver {
 public:
  Sentinel(Dispatcher& dispatcher, GroupHandle& group, PubSub& pubsub);

  Group& group() const { return *group_; }

 private:
  void StatusChanged(const GroupStatus& status) override;

  LiveSettings& settings_;
  GroupHandle& group_;
  Broker& broker_;
  SentinelEvents events_;
};

}  // namespace holdfast
