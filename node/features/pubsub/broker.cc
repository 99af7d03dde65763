#include "node/features/pubsub/broker.h"

#include <optional>

#include "base/text/glob.h"
#include "node/command/client.h"
#include "node/features/pubsub/wakeups.h"

namespace holdfast {
namespace {

// Longer messages are shared by their subscribers' output, not copied into each.
constexpr size_t kCopiedBytes = 4096;

// One message for the subscribers of one name. It is encoded once for all of them.
struct Delivery {
  Delivery(Space by, std::string_view name, std::string_view channel)
      : space(by), subscribed(name) {
    const bool by_pattern = space == Space::kPatterns;
    elements.Bulk(by_pattern ? "pmessage" : space == Space::kChannels ? "message" : "smessage");
    if (by_pattern) elements.Bulk(subscribed);
    elements.Bulk(channel);
  }

  void Write(const Client& client, Reply& reply) const {
    // Once UNSUBSCRIBE is answered, a RESP2 client would take a message for a reply.
    if (!client.subscriptions.names(space).contains(subscribed)) return;
    reply.Push(space == Space::kPatterns ? 4 : 3);
    reply.Append(elements);
  }

  Space space;
  std::string subscribed;  // The channel itself, or a pattern.
  Reply elements;
};

// Ends a client's subscriptions when it resets or leaves.
class Subscriber final : public ClientExtension {
 public:
  explicit Subscriber(Broker& broker) : broker_(broker) {}

  void End(Client& client) override { broker_.UnsubscribeFromAll(client); }

 private:
  Broker& broker_;
};

}  // namespace

void Broker::Subscribe(Client& client, Space space, std::string_view name) {
  if (!client.subscriptions.Add(space, name)) return;
  client.extensions.FindOrAdd<Subscriber>(*this);
  const std::lock_guard lock(mutex_);
  tables_[static_cast<size_t>(space)][std::string(name)].insert(&client);
  ++subscriptions_;
}

void Broker::Unsubscribe(Client& client, Space space, std::string_view name) {
  const std::string copy(name);
  if (!client.subscriptions.Remove(space, copy)) return;
  const std::lock_guard lock(mutex_);
  Table& names = tables_[static_cast<size_t>(space)];
  const auto found = names.find(copy);
  found->second.erase(&client);
  if (found->second.empty()) names.erase(found);
  --subscriptions_;
}

void Broker::UnsubscribeFromAll(Client& client) {
  for (const Space space : kSpaces) {
    const Subscriptions::Names& names = client.subscriptions.names(space);
    while (!names.empty()) Unsubscribe(client, space, *names.begin());
  }
}

size_t Broker::Publish(Space space, std::string_view channel, std::string_view message,
                       const Hold& hold, Wakeups* wakeups) {
  if (subscriptions_ == 0) return 0;
  size_t count = 0;
  std::shared_ptr<const std::string> shared;
  const auto send = [&](Space by, const Table::value_type& subscription) {
    if (shared == nullptr && message.size() > kCopiedBytes)
      shared = std::make_shared<const std::string>(message);
    // Not const, or each move of a mail would copy it.
    auto delivery = std::make_shared<Delivery>(by, subscription.first, channel);
    shared != nullptr ? delivery->elements.Bulk(*shared, shared) : delivery->elements.Bulk(message);
    for (Client* client : subscription.second) {
      Mail mail{.write = [delivery](Client& to, Reply& reply) { delivery->Write(to, reply); },
                .hold = hold,
                .bytes = channel.size() + message.size()};
      if (wakeups == nullptr) {
        client->Send(std::move(mail));
      } else if (client->AddMail(std::move(mail))) {
        wakeups->Add(*client);
      }
    }
    count += subscription.second.size();
  };
  const auto lock = mutex_.Read();
  if (const auto found = table(space).find(channel); found != table(space).end())
    send(space, *found);
  if (space == Space::kChannels) {
    for (const auto& subscription : table(Space::kPatterns)) {
      if (GlobMatch(subscription.first, channel)) send(Space::kPatterns, subscription);
    }
  }
  return count;
}

size_t Broker::CountDeliveries(Space space, std::string_view channel) const {
  size_t count = CountSubscribers(space, channel);
  if (space != Space::kChannels) return count;
  const auto lock = mutex_.Read();
  for (const auto& [pattern, clients] : table(Space::kPatterns)) {
    if (GlobMatch(pattern, channel)) count += clients.size();
  }
  return count;
}

size_t Broker::Dismiss(std::span<const Space> spaces, int64_t connected_by_ms) {
  const auto dismiss = [this](Client& client, Reply&) {
    // So that no later message is written.
    UnsubscribeFromAll(client);
    client.close_after_reply = true;
    if (client.waiting) client.Kill();
  };
  std::set<Client*> clients;
  const auto lock = mutex_.Read();
  for (const Space space : spaces) {
    for (const auto& [name, subscribers] : table(space)) {
      for (Client* client : subscribers) {
        if (client->created_ms <= connected_by_ms) clients.insert(client);
      }
    }
  }
  for (Client* client : clients) client->Send({.write = dismiss});
  return clients.size();
}

std::vector<std::string> Broker::Names(Space space) const {
  const auto lock = mutex_.Read();
  std::vector<std::string> names;
  for (const auto& [name, clients] : table(space)) names.push_back(name);
  return names;
}

std::multimap<uint64_t, std::string> Broker::NamesByClient(Space space) const {
  const auto lock = mutex_.Read();
  std::multimap<uint64_t, std::string> names;
  for (const auto& [name, clients] : table(space)) {
    for (const Client* client : clients) names.emplace(client->id, name);
  }
  return names;
}

size_t Broker::CountNames(Space space) const {
  const auto lock = mutex_.Read();
  return table(space).size();
}

size_t Broker::CountSubscribers(Space space, std::string_view name) const {
  const auto lock = mutex_.Read();
  const auto found = table(space).find(name);
  return found == table(space).end() ? 0 : found->second.size();
}

}  // namespace holdfast
