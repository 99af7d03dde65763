#pragma once

#include <deque>

#include "base/result.h"
#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/config/live_settings.h"
#include "node/engine/compactor.h"
#include "node/engine/engine.h"
#include "node/engine/machine.h"
#include "node/features/acl/acl.h"
#include "node/features/cache/cache.h"
#include "node/features/cache/cache_report.h"
#include "node/features/cluster/cluster.h"
#include "node/features/configuration/configuration.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/group_handle.h"
#include "node/features/hot_keys/hot_keys.h"
#include "node/features/hot_reads/hot_reads.h"
#include "node/features/locks/lock_report.h"
#include "node/features/locks/locks.h"
#include "node/features/persistence/persistence.h"
#include "node/features/pubsub/pubsub.h"
#include "node/features/replication/replication.h"
#include "node/features/scripting/scripting.h"
#include "node/features/sentinel/sentinel.h"
#include "node/features/sharing/sharing.h"
#include "node/features/tracking/tracking.h"
#include "node/features/transactions/transactions.h"
#include "node/features/transfer/transfer.h"
#include "node/features/usage_hints/usage_hints.h"
#include "node/net/certificates.h"
#include "node/net/connection_pool.h"
#include "node/net/thread_runtime.h"

namespace holdfast {

// The parts of one server, wired together. Each is given those above it that it needs, and plugs
// itself into the engine and the dispatcher. Only a program's main thread knows this type.
struct Node {
  explicit Node(const Settings& first);

  // Takes the data directory. It must succeed before any worker runs.
  Status OpenGroup();
  // A worker's thread runs the first until the second is called.
  void RunWorker(int index);
  void StopWorkers();
  // After their threads have ended.
  void CloseGroup();

  LiveSettings settings;
  Certificates certificates;
  ThreadRuntime runtime;
  Engine engine;
  Machine machine{engine};
  Compactor compactor{engine};
  GroupHandle group;
  CommandTable commands;
  Dispatcher dispatcher{engine, commands};

  Transactions transactions{dispatcher};
  PubSub pubsub{dispatcher};
  Tracking tracking{dispatcher};
  Acl acl{dispatcher, pubsub.broker()};
  Scripting scripting{dispatcher};
  Persistence persistence{dispatcher, group};
  Cluster cluster{dispatcher, group, pubsub, scripting};
  Sharing sharing{dispatcher, group, acl, scripting, cluster};
  Replication replication{dispatcher, group, acl};
  Configuration configuration{dispatcher, group, acl, sharing};
  Sentinel sentinel{dispatcher, group, pubsub};
  Transfer transfer{dispatcher, group};
  Diagnostics diagnostics{dispatcher,
                          group,
                          {transactions, pubsub.broker(), tracking, scripting, persistence.saver(),
                           replication.primary_changes(), acl.log(), cluster}};
  UsageHints usage_hints{engine, group, cluster, diagnostics};
  // Nothing else knows these features.
  Locks locks{dispatcher};
  LockReport lock_report{dispatcher, locks, diagnostics};
  Cache cache{dispatcher};
  CacheReport cache_report{cache, diagnostics};
  HotKeys hot_keys{dispatcher, diagnostics};
  HotReads hot_reads{dispatcher, diagnostics};

  std::deque<ConnectionPool> connections;  // By worker.
};

}  // namespace holdfast
