#pragma once

#include <array>
#include <atomic>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "node/command/subscriptions.h"
#include "node/engine/commit_marks.h"
#include "node/features/pubsub/per_core_lock.h"

namespace holdfast {

class Client;
class Wakeups;

// Who listens to which channels. Any thread may publish or ask; only a client's own thread changes
// its subscriptions.
class Broker {
 public:
  void Subscribe(Client& client, Space space, std::string_view name);
  void Unsubscribe(Client& client, Space space, std::string_view name);
  void UnsubscribeFromAll(Client& client);

  bool has_subscribers() const { return subscriptions_ != 0; }
  // `space` is not kPatterns. No subscriber sees the message before `hold` allows. Returns the
  // number of deliveries on this node. A worker's thread may leave the waking to its `wakeups`.
  size_t Publish(Space space, std::string_view channel, std::string_view message, const Hold& hold,
                 Wakeups* wakeups = nullptr);
  // Closes the subscribers that were connected by this monotonic time, once they have what was
  // published before. Returns how many.
  size_t Dismiss(std::span<const Space> spaces, int64_t connected_by_ms);

  std::vector<std::string> Names(Space space) const;
  // The same, under the ID of each client that listens.
  std::multimap<uint64_t, std::string> NamesByClient(Space space) const;
  size_t CountNames(Space space) const;
  // What Publish would return.
  size_t CountDeliveries(Space space, std::string_view channel) const;
  size_t CountSubscribers(Space space, std::string_view name) const;

 private:
  using Table = std::map<std::string, std::set<Client*>, std::less<>>;

  const Table& table(Space space) const { return tables_[static_cast<size_t>(space)]; }

  std::atomic<size_t> subscriptions_ = 0;
  PerCoreLock mutex_;
  std::array<Table, kSpaces.size()> tables_;
};

}  // namespace holdfast
