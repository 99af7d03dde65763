#include "node/command/buffer_memory.h"

#include "node/command/client_registry.h"
#include "node/config/settings.h"
#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"

namespace holdfast {

void RecountClientBuffers(Node& node) {
  node.worker(0).loop().Post([&node] {
    const Settings& settings = *node.worker(0).settings();
    const bool counted = settings.maxmemory != 0 && ClientMemoryLimit(settings) == 0;
    node.memory().ReportClients(counted ? node.clients().memory() : 0);
  });
}

}  // namespace holdfast
