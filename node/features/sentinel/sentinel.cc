#include "node/features/sentinel/sentinel.h"

#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/config/live_settings.h"
#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/features/pubsub/broker.h"
#include "node/features/pubsub/pubsub.h"

namespace holdfast {

std::span<const Command> SentinelCommands();

Sentinel::Sentinel(Dispatcher& dispatcher, GroupHandle& group, PubSub& pubsub)
    : settings_(dispatcher.engine().settings()), group_(group), broker_(pubsub.sentinel_broker()) {
  dispatcher.commands().Bind(SentinelCommands(), *this);
  dispatcher.engine().Observe(*this);
}

void Sentinel::StatusChanged(const GroupStatus& status) {
  for (const SentinelEvent& event : events_.Update(status, settings_.Get()->group_name)) {
    broker_.Publish(Space::kChannels, event.channel, event.message, {});
  }
}

}  // namespace holdfast
