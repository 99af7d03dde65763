#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace holdfast {

class Client;

// The node's connected clients. Any thread.
class ClientRegistry {
 public:
  uint64_t NextId() { return ++last_id_; }
  // False if there are `max_clients` already.
  bool Add(const std::shared_ptr<Client>& client, int max_clients);
  void Remove(const Client& client);

  std::shared_ptr<Client> Find(uint64_t id) const;
  // In the order of their IDs.
  std::vector<std::shared_ptr<Client>> All() const;

  // Kills the clients with the biggest buffers until the others fit, and returns how many.
  size_t Shed(uint64_t limit);

 private:
  std::atomic<uint64_t> last_id_ = 0;
  mutable std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Client>> clients_;
};

}  // namespace holdfast
