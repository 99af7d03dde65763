#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "node/engine/engine_observer.h"
#include "node/features/pubsub/broker.h"
#include "node/features/pubsub/relay.h"

namespace holdfast {

class Dispatcher;
class GroupHandle;

// Publish and subscribe within one replica group, keyspace notifications included. Any thread.
class PubSub final : private KeyEventSink, private EngineObserver {
 public:
  using PublishListener = std::function<void(Space space, std::string_view channel,
                                             std::string_view message, const Hold& hold)>;

  PubSub(Dispatcher& dispatcher, GroupHandle& group);

  // Before any worker runs. The listener gets what clients publish, but no keyspace notification.
  void OnClientPublish(PublishListener listener) { listener_ = std::move(listener); }

  Broker& broker() { return broker_; }
  // The Sentinel port has channels of its own, which no other node hears.
  Broker& sentinel_broker() { return sentinel_broker_; }
  Broker& BrokerFor(const Client& client);
  // To the other members of the group.
  Relay& relay() { return relay_; }

  // As Broker::Publish, and the listener gets it too.
  size_t PublishForClient(Space space, std::string_view channel, std::string_view message,
                          const Hold& hold);
  // Gives a packet of another node's Relay to this node's subscribers.
  void Receive(std::string_view packed);

 private:
  bool MayBeHeard() const override { return broker_.MayBeHeard(); }
  void Announce(uint32_t wanted, std::string_view event, const Key& key, const Hold& hold) override;

  void StatusChanged(const GroupStatus& status) override;
  void Delivered(std::string_view message) override { Receive(message); }

  Relay relay_;
  Broker broker_{&relay_};
  Broker sentinel_broker_{nullptr};
  PublishListener listener_;
};

}  // namespace holdfast
