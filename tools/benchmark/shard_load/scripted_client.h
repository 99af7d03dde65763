// Clients without sockets. Their requests and the replies that they expect are made beforehand, so
// that running them costs the shard's thread one copy and one comparison.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/result.h"

namespace holdfast {

class ConnectionPool;

struct Pipeline {
  std::string requests;
  std::string replies;  // As Match takes them.
};

// One client's part in a run. It must stay where it is until `ended` is called.
struct alignas(64) ClientScript {
  std::vector<Pipeline> pipelines;  // Not empty.
  bool repeats = false;
  // Any thread may use these two.
  std::atomic<bool> stopped = false;
  std::atomic<uint64_t> answered = 0;  // Pipelines.
  // On the worker's thread, once the connection is gone.
  std::function<void(Status)> ended;
};

// Opens an ordinary connection whose client sends each pipeline once the one before it
// is answered, and leaves at the first wrong byte. Any thread.
void StartScriptedClient(ConnectionPool& pool, ClientScript& script);

}  // namespace holdfast
