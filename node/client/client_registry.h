#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "node/shard/linked_keys.h"

namespace holdfast {

class Client;
class Listeners;

// The node's connected clients, the memory of their buffers, and what they wait for. Any thread.
class ClientRegistry {
 public:
  uint64_t NextId() { return ++last_id_; }
  // False if there are `max_clients` already.
  bool Add(const std::shared_ptr<Client>& client, int max_clients);
  void Remove(const Client& client);

  std::shared_ptr<Client> Find(uint64_t id) const;
  // In the order of their IDs.
  std::vector<std::shared_ptr<Client>> All() const;

  // Returns the new total.
  uint64_t AddMemory(int64_t bytes) { return memory_ += bytes; }
  uint64_t memory() const { return memory_; }
  // Kills the clients with the biggest buffers until the others fit, and returns how many.
  size_t Shed(uint64_t limit);

  // Where they connect. It is set before any worker runs.
  Listeners& listeners() const { return *listeners_; }
  void set_listeners(Listeners& listeners) { listeners_ = &listeners; }

  LinkedKeys& linked_keys() { return linked_keys_; }

 private:
  Listeners* listeners_ = nullptr;
  LinkedKeys linked_keys_;
  std::atomic<uint64_t> last_id_ = 0;
  std::atomic<uint64_t> memory_ = 0;
  mutable std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Client>> clients_;
};

}  // namespace holdfast
