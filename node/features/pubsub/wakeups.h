#pragma once

#include <memory>
#include <vector>

namespace holdfast {

class Client;
class ShardWorker;

// The subscribers that one worker has given mail. It wakes them once it has run what is ready, and
// each of their threads once. So a pipeline of messages reaches a subscriber in one write. For that
// worker's thread.
class alignas(64) Wakeups {
 public:
  explicit Wakeups(ShardWorker& worker);

  void Add(Client& client);

 private:
  using Clients = std::vector<std::shared_ptr<Client>>;

  void WakeAll();

  ShardWorker& worker_;
  std::vector<Clients> by_worker_;
  bool posted_ = false;
};

}  // namespace holdfast
