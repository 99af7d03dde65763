#include "node/features/pubsub/pubsub.h"

#include <fmt/core.h>

#include "node/command/client.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/config/keyspace_events.h"
#include "node/engine/engine.h"
#include "node/features/group_handle.h"
#include "storage/effects/key.h"

namespace holdfast {

std::span<const Command> PubSubCommands();

PubSub::PubSub(Dispatcher& dispatcher, GroupHandle& group)
    : relay_(dispatcher.engine(),
             [&group](std::string packed) { group->Broadcast(std::move(packed)); }) {
  dispatcher.engine().set_key_events(*this);
  dispatcher.engine().Observe(*this);
  dispatcher.commands().Bind(PubSubCommands(), *this);
}

Broker& PubSub::BrokerFor(const Client& client) {
  return client.is_sentinel ? sentinel_broker_ : broker_;
}

size_t PubSub::PublishForClient(Space space, std::string_view channel, std::string_view message,
                                const Hold& hold) {
  if (listener_) listener_(space, channel, message, hold);
  return broker_.Publish(space, channel, message, hold);
}

void PubSub::Receive(std::string_view packed) {
  Relay::Unpack(packed, [this](Space space, std::string_view channel, std::string_view message) {
    broker_.Deliver(space, channel, message, {});
  });
}

void PubSub::Announce(uint32_t wanted, std::string_view event, const Key& key, const Hold& hold) {
  if ((wanted & kKeyspaceChannel) != 0) {
    broker_.Publish(Space::kChannels, fmt::format("__keyspace@{}__:{}", key.db, key.name), event,
                    hold);
  }
  if ((wanted & kKeyeventChannel) != 0) {
    broker_.Publish(Space::kChannels, fmt::format("__keyevent@{}__:{}", key.db, event), key.name,
                    hold);
  }
}

void PubSub::StatusChanged(const GroupStatus& status) {
  relay_.SetWanted(status.role == Role::kPrimary && status.members.size() > 1);
}

}  // namespace holdfast
