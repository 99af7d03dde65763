// Blocked clients. A blocked command is simply run again, by whoever has just changed its key.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "node/commands/request.h"
#include "node/net/event_loop.h"
#include "node/shard/owned_key.h"
#include "node/shard/shard_set.h"
#include "storage/types/type.h"

namespace holdfast {

class Client;
class Reply;
class Work;
class ShardWorker;

// One blocked command.
struct Waiter {
  // Its place in the line for one key. For whoever has that key's shard.
  struct Place {
    OwnedKey key;
    std::list<std::pair<std::shared_ptr<Waiter>, Place*>>::iterator in_line = {};
    bool queued = false;
  };

  // True for the one caller that ends the wait without serving it. Any thread.
  bool Cancel();

  std::shared_ptr<Client> client;
  Request request;
  Type type = Type::kList;
  int64_t timeout_ms = 0;
  void (*write_timeout)(Reply& reply) = nullptr;  // If not, a timeout gives a null array.
  ShardSet shards;  // Of all the command's keys, a destination included.
  std::vector<Place> places;
  EventLoop::Timer alarm;  // For the client's thread.

  // Held while the command runs again, so that only one shard pops for it.
  std::mutex mutex;
  bool ended = false;
};

// Runs the command again, with the waiter's mutex held, and sends the reply. False if it blocks
// again. Keys but `only`, if given, look absent.
bool ServeWaiter(Work& work, Waiter& waiter, const Key* only);

// Treats the waiter's keys as changed after some time. Any thread.
void SetAlarm(const std::shared_ptr<Waiter>& waiter, int64_t ms);

// Takes a waiter that has ended out of the lines that it is still in, some time later.
void ForgetWaiter(ShardWorker& worker, std::shared_ptr<Waiter> waiter);

// The lines of waiters for the keys of one shard. For whoever has the shard.
class BlockedTable {
 public:
  bool empty() const { return lines_.empty(); }
  void Add(const std::shared_ptr<Waiter>& waiter, Waiter::Place& place);
  void Remove(Waiter::Place& place);

  // These return whether some key is now ready.
  bool Changed(const Key& key);
  bool DatabaseChanged(int db);
  bool ChangedIf(const std::function<bool(const Key&)>& changed);

  // Serves the ready keys' waiters in order. A key whose first waiter needs shards that `work` does
  // not have is put off, until RetryPutOff is called by work that has them all.
  void Serve(Work& work);
  bool has_put_off() const { return !put_off_.empty(); }
  bool RetryPutOff();

 private:
  struct Line {
    std::list<std::pair<std::shared_ptr<Waiter>, Waiter::Place*>> waiters;
    bool ready = false;
    bool put_off = false;
    bool runs_without_key = false;
  };

  void ServeKey(Work& work, const OwnedKey& key);

  std::unordered_map<OwnedKey, Line, KeyHash, KeyEqual> lines_;
  std::deque<OwnedKey> ready_;
  std::vector<OwnedKey> put_off_;
};

}  // namespace holdfast
