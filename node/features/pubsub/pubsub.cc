#include "node/features/pubsub/pubsub.h"

#include <fmt/core.h>

#include <array>
#include <chrono>

#include "node/command/client.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/config/keyspace_events.h"
#include "node/engine/engine.h"
#include "node/engine/runtime.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "node/logging/log.h"
#include "storage/effects/key.h"

namespace holdfast {

std::span<const Command> PubSubCommands();

PubSub::PubSub(Dispatcher& dispatcher) : engine_(dispatcher.engine()), relay_(engine_) {
  for (int i = 0; i < engine_.shard_count(); ++i) wakeups_.emplace_back(engine_.worker(i));
  engine_.set_key_events(*this);
  engine_.Observe(*this);
  dispatcher.commands().Bind(PubSubCommands(), *this);
}

void PubSub::Connect(GroupMessages& others) {
  relay_.Connect(others);
  others.SetHooks({.missed = [this](const MissedMessages& missed) { Missed(missed); },
                   .resume = [this] { Resume(); },
                   .other_groups = other_groups_});
}

Broker& PubSub::BrokerFor(const Client& client) {
  return client.is_sentinel ? sentinel_broker_ : broker_;
}

std::optional<size_t> PubSub::PublishForClient(Space space, std::string_view channel,
                                               std::string_view message, const Hold& hold,
                                               const Work& work) {
  if (Relays(work.ticket().leading)) {
    const bool cluster_wide = other_groups_ != nullptr && space == Space::kChannels;
    const Relay::Outcome outcome =
        relay_.Send(space, channel, message, hold,
                    cluster_wide ? MessageReach::kCluster : MessageReach::kGroup);
    if (outcome == Relay::Outcome::kStopping) return std::nullopt;
    if (outcome == Relay::Outcome::kHeld) return broker_.CountDeliveries(space, channel);
  }
  return broker_.Publish(space, channel, message, hold, &wakeups_[work.worker().index()]);
}

void PubSub::Resume() {
  relay_.Resume([this](const auto&... held) { broker_.Publish(held...); },
                [this] { Missed({.cause = "too many were waiting for the former primary"}); });
}

void PubSub::Receive(std::string_view packed) {
  if (!broker_.has_subscribers()) return;
  Relay::Unpack(packed, [this](Space space, std::string_view channel, std::string_view message) {
    broker_.Publish(space, channel, message, {});
  });
}

void PubSub::Announce(uint32_t wanted, std::string_view event, const Key& key, const Hold& hold) {
  if ((wanted & kKeyspaceChannel) != 0) {
    PublishEvent(fmt::format("__keyspace@{}__:{}", key.db, key.name), event, hold);
  }
  if ((wanted & kKeyeventChannel) != 0) {
    PublishEvent(fmt::format("__keyevent@{}__:{}", key.db, event), key.name, hold);
  }
}

void PubSub::PublishEvent(std::string_view channel, std::string_view message, const Hold& hold) {
  if (relay_.wanted() && relay_.Send(Space::kChannels, channel, message, hold,
                                     MessageReach::kGroup) == Relay::Outcome::kHeld) {
    return;
  }
  broker_.Publish(Space::kChannels, channel, message, hold);
}

void PubSub::Missed(const MissedMessages& missed) {
  constexpr std::array kClusterWide = {Space::kChannels, Space::kPatterns};
  // Other nodes' clocks have measured a part of the age.
  const int64_t ago_ms = missed.ago / std::chrono::milliseconds(1) * 999 / 1000;
  const size_t closed = broker_.Dismiss(
      missed.reach == MessageReach::kCluster ? std::span<const Space>(kClusterWide) : kSpaces,
      engine_.runtime().MonotonicMs() - ago_ms);
  if (closed == 0) return;
  LogWarning(fmt::format("Closing {} subscriber{} that may have missed messages: {}", closed,
                         closed == 1 ? "" : "s", missed.cause));
}

}  // namespace holdfast
