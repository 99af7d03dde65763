#pragma once

#include <atomic>
#include <mutex>
#include <vector>

namespace holdfast {

class Call;
class Client;

// The clients in MONITOR mode. A client's own thread adds and removes it; any thread feeds.
class Monitors {
 public:
  bool any() const { return any_.load(std::memory_order_relaxed); }
  void Add(Client& client);
  void Remove(Client& client);
  void Feed(Call& call);

 private:
  std::atomic<bool> any_ = false;
  std::mutex mutex_;
  std::vector<Client*> clients_;
};

}  // namespace holdfast
