#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "node/engine/engine_observer.h"
#include "node/features/pubsub/broker.h"
#include "node/features/pubsub/relay.h"
#include "node/features/pubsub/wakeups.h"

namespace holdfast {

class Dispatcher;
class Engine;
class Work;

// Publish and subscribe, keyspace notifications included. A subscriber that may have missed a
// message from another node is closed. Any thread.
class PubSub final : private KeyEventSink, private EngineObserver {
 public:
  explicit PubSub(Dispatcher& dispatcher);

  // Before Connect. What clients publish then goes to the whole cluster, from any member.
  void set_other_groups(OtherGroups& groups) { other_groups_ = &groups; }
  // Before any worker runs.
  void Connect(GroupMessages& others);

  Broker& broker() { return broker_; }
  // The Sentinel port has channels of its own, which no other node hears.
  Broker& sentinel_broker() { return sentinel_broker_; }
  Broker& BrokerFor(const Client& client);

  // `leading` is from the command's ticket. A node that steps down while a command
  // runs still owes the others its message.
  bool MayReachAnyone(bool leading) const { return broker_.has_subscribers() || Relays(leading); }
  // Whether this member of a cluster must refuse to publish.
  bool cut_off() const { return other_groups_ != nullptr && relay_.cut_off(); }
  // As Broker::Publish, for the other nodes too. Nothing if the node is stopping, and they will not
  // get it.
  std::optional<size_t> PublishForClient(Space space, std::string_view channel,
                                         std::string_view message, const Hold& hold,
                                         const Work& work);
  // Gives a packet of another node's Relay to this node's subscribers.
  void Receive(std::string_view packed);

 private:
  bool MayBeHeard() const override { return broker_.has_subscribers() || relay_.wanted(); }
  void Announce(uint32_t wanted, std::string_view event, const Key& key, const Hold& hold) override;
  void Delivered(std::string_view message) override { Receive(message); }

  bool Relays(bool leading) const {
    return other_groups_ != nullptr || (leading && relay_.has_listeners());
  }
  void Resume();
  void PublishEvent(std::string_view channel, std::string_view message, const Hold& hold);
  void Missed(const MissedMessages& missed);

  Engine& engine_;
  Relay relay_;
  Broker broker_;
  Broker sentinel_broker_;
  std::vector<Wakeups> wakeups_;  // By worker.
  OtherGroups* other_groups_ = nullptr;
};

}  // namespace holdfast
