// What a client has set up for its next EXEC. It belongs to the client.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "node/command/request.h"
#include "node/engine/owned_key.h"
#include "node/engine/shard_set.h"

namespace holdfast {

class Work;

// What MULTI has queued.
struct Transaction {
  std::vector<Request> requests;
  uint32_t flags = 0;  // Of all the commands together.
  size_t bytes = 0;
  bool failed = false;
};

// What must stay so from before MULTI until EXEC.
struct Watch {
  std::unordered_set<OwnedKey, KeyHash, KeyEqual> keys;
  // Requests whose row has a `condition`, by their words.
  std::map<std::vector<std::string>, const Command*> conditions;
  ShardSet shards;                   // Of both.
  std::atomic<bool> broken = false;  // Set from any thread.
  // Runs with those shards, some time after EXEC or UNWATCH. It may be empty.
  std::function<void(Work&, Watch&)> on_end;
};

}  // namespace holdfast
