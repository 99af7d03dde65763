#include "node/command/client_registry.h"

#include <fmt/core.h>

#include <algorithm>

#include "node/command/client.h"
#include "node/logging/log.h"

namespace holdfast {

bool ClientRegistry::Add(const std::shared_ptr<Client>& client, int max_clients) {
  const std::lock_guard lock(mutex_);
  if (clients_.size() >= static_cast<size_t>(max_clients)) return false;
  clients_.emplace(client->id, client);
  return true;
}

void ClientRegistry::Remove(const Client& client) {
  const std::lock_guard lock(mutex_);
  clients_.erase(client.id);
}

std::shared_ptr<Client> ClientRegistry::Find(uint64_t id) const {
  const std::lock_guard lock(mutex_);
  const auto found = clients_.find(id);
  return found == clients_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<Client>> ClientRegistry::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Client>> all;
  all.reserve(clients_.size());
  for (const auto& [id, client] : clients_) all.push_back(client);
  return all;
}

size_t ClientRegistry::Shed(uint64_t limit) {
  std::vector<std::pair<size_t, std::shared_ptr<Client>>> by_size;
  uint64_t total = 0;
  for (std::shared_ptr<Client>& client : All()) {
    if (client->no_evict) continue;
    total += by_size.emplace_back(client->report.memory(), std::move(client)).first;
  }
  std::sort(by_size.begin(), by_size.end());
  size_t killed = 0;
  for (; total > limit; by_size.pop_back(), ++killed) {
    const auto& [size, client] = by_size.back();
    LogWarning(fmt::format("Closing client {} ({}), whose buffers take {} bytes: maxmemory-clients",
                           client->id, client->endpoints.remote, size));
    Remove(*client);
    client->Kill();
    total -= size;
  }
  return killed;
}

}  // namespace holdfast
