#include "node/features/tracking/tracking.h"

#include "node/command/client.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/features/tracking/client_tracking.h"

namespace holdfast {

std::span<const Command> TrackingCommands();

Tracking::Tracking(Dispatcher& dispatcher)
    : keys_(dispatcher.engine(), key_count_), trackers_(dispatcher.engine()) {
  dispatcher.engine().Observe(*this);
  dispatcher.commands().Bind(TrackingCommands(), *this);
}

Tracker& Tracking::Start(Client& client, Tracker::Mode mode,
                         const std::set<std::string>& prefixes) {
  return client.extensions.FindOrAdd<ClientTracking>(trackers_, keys_)
      .Start(client, mode, prefixes);
}

void Tracking::Stop(Client& client) {
  if (auto* tracking = client.extensions.Find<ClientTracking>()) tracking->End(client);
}

size_t Tracking::CountItems() const {
  size_t count = 0;
  for (const TrackedKeys& keys : keys_) count += keys.item_count();
  return count;
}

void Tracking::Flushed(Work& work) {
  for (const int shard : work.held()) keys_[shard].Clear();
  trackers_.InvalidateAll();
}

}  // namespace holdfast
