// The lines in which waiters stand. The work that changes a waiter's key has its other shards too,
// thanks to LinkedKeys.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "node/engine/owned_key.h"
#include "node/engine/shard_extension.h"
#include "node/engine/waiter.h"
#include "storage/effects/type.h"

namespace holdfast {

class Entry;
class Keyspace;
class ShardWorker;
class Work;

// Puts a waiter in the lines for its keys. `work` has their shards.
void EnqueueWaiter(Work& work, const std::shared_ptr<Waiter>& waiter);

// Takes a waiter that has ended out of the lines that it is still in, some time later.
void ForgetWaiter(ShardWorker& worker, std::shared_ptr<Waiter> waiter);

// The lines of waiters for the keys of one shard. For whoever has the shard.
class BlockedTable {
 public:
  bool empty() const { return lines_.empty(); }
  void Add(const std::shared_ptr<Waiter>& waiter, Waiter::Place& place, const Entry* entry);
  void Remove(Waiter::Place& place);

  // These return whether some key is now ready.
  // `order` is from Work::NextChange. A value of a type that nobody waits for makes no key ready.
  bool Written(const Keyspace& keyspace, const Key& key, uint64_t order);
  bool Changed(const Key& key);
  bool DatabaseChanged(int db);
  bool ChangedIf(const KeyChooser& changed);

  // Serves the ready keys of all the shards that `work` has, in the order in which they became so,
  // and each key's waiters in theirs.
  //
  // A key is put off until ServePutOff if its waiter would write during a pause, or needs a shard
  // that `work` lacks. That is so for an expiry, for replay, and for a write that was on its way
  // before the waiter blocked, to which it may as well have come later.
  static void Serve(Work& work);
  // Tries again the keys that were put off, on all the shards that `work` has.
  static void ServePutOff(Work& work);
  bool has_put_off() const { return !put_off_.empty(); }

 private:
  struct Line {
    std::list<std::pair<std::shared_ptr<Waiter>, Waiter::Place*>> waiters;
    uint32_t types = 0;          // A bit for each Type that has been waited for.
    uint64_t entries_added = 0;  // To its stream, when the waiters last ran.
    bool ready = false;
    bool put_off = false;
    bool runs_without_key = false;
  };

  struct ReadyKey {
    OwnedKey key;
    uint64_t order;
  };

  using Lines = std::unordered_map<OwnedKey, Line, KeyHash, KeyEqual>;

  void MakeReady(Lines::iterator line, uint64_t order);
  bool RetryPutOff();
  void ServeKey(Work& work, const OwnedKey& key);
  static void SendToBack(Work& work, Waiter& waiter, const Waiter::Place& except);

  Lines lines_;
  std::deque<ReadyKey> ready_;
  std::vector<OwnedKey> put_off_;
};

}  // namespace holdfast
