#include "node/features/sentinel/sentinel.h"

#include <memory>
#include <utility>

#include "base/clock.h"
#include "node/command/client.h"
#include "node/command/client_registry.h"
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
    : settings_(dispatcher.engine().settings()),
      clients_(dispatcher.clients()),
      group_(group),
      broker_(pubsub.sentinel_broker()) {
  dispatcher.commands().Bind(SentinelCommands(), *this);
  dispatcher.engine().Observe(*this);
}

SentinelView Sentinel::View() {
  const std::lock_guard lock(mutex_);
  Update(group_->status());
  return view_;
}

void Sentinel::AwaitElection(Waiter waiter) {
  const std::lock_guard lock(mutex_);
  waiters_.push_back(std::move(waiter));
  Update(group_->status());
}

void Sentinel::Tick() {
  const std::lock_guard lock(mutex_);
  if (!waiters_.empty()) Update(group_->status());
}

// Redis's Sentinel closes the clients of the replica that it promotes, and some libraries notice
// the new role by nothing else. Nobody has been told of the new primary yet, so no write is cut.
Status Sentinel::WillLead(Work& /*work*/) {
  if (!was_replica_.exchange(false) || settings_.Get()->cluster_enabled) return Ok();
  for (const std::shared_ptr<Client>& client : clients_.All()) {
    // An operator's command that is suspended may be the one that makes this node lead.
    const Command* last = client->report.last_command.get();
    const bool operating = client->waiting.get() && last != nullptr && last->Has(kAdmin);
    if (!client->is_sentinel && !operating) client->Kill();
  }
  return Ok();
}

void Sentinel::StatusChanged(const GroupStatus& status) {
  if (status.source || status.role == Role::kPrimary) {
    was_replica_ = false;
  } else if (status.role == Role::kReplica && status.primary) {
    was_replica_ = true;
  }
  {
    const std::lock_guard lock(mutex_);
    Update(status);
  }
  for (const SentinelEvent& event : events_.Update(status, settings_.Get()->group_name)) {
    broker_.Publish(Space::kChannels, event.channel, event.message, {});
  }
}

void Sentinel::Update(const GroupStatus& status) {
  view_.Update(status, settings_.Get()->failover_timeout_ms, MonotonicMs());
  view_.Omit(unresolved_.Among(status));
  if (view_.ExpectsPrimary()) return;
  for (const Waiter& waiter : std::exchange(waiters_, {})) waiter(view_);
}

}  // namespace holdfast
