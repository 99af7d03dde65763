#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "node/engine/per_shard.h"
#include "node/features/diagnostics/keys/big_keys.h"
#include "node/features/diagnostics/keys/expiry_sample.h"
#include "node/features/diagnostics/reports/feature_report.h"
#include "node/features/diagnostics/requests/big_batches.h"
#include "node/features/diagnostics/requests/monitors.h"
#include "node/features/diagnostics/requests/slow_log.h"
#include "node/features/diagnostics/requests/traffic.h"

namespace holdfast {

class AclLog;
class Broker;
class Cluster;
class Dispatcher;
class GroupHandle;
class PrimaryChanges;
class Saver;
class Scripting;
class Tracking;
class Transactions;

// What the node tells of itself: INFO, the slow log, MONITOR, and the keys and requests that are
// likely to hurt. Any thread may call it; each part says who may call that.
class Diagnostics {
 public:
  // The lower features' figures. Only CONFIG RESETSTAT changes any, in the last two.
  struct Sources {
    const Transactions& transactions;
    const Broker& broker;  // Of the data ports.
    const Tracking& tracking;
    const Scripting& scripting;
    const Saver& saver;
    const PrimaryChanges& primary_changes;
    AclLog& acl_log;
    Cluster& cluster;
  };

  Diagnostics(Dispatcher& dispatcher, GroupHandle& group, const Sources& sources);

  // These two come before any worker runs.
  void Add(FeatureReport& report) {
    (report.title().empty() ? untitled_ : titled_).push_back(&report);
  }
  void set_http_port(uint16_t port) { http_port_ = port; }

  Dispatcher& dispatcher() const { return dispatcher_; }
  GroupHandle& group() const { return group_; }
  const Sources& sources() const { return sources_; }
  // See FeatureReport::title. In the order in which they were added.
  std::span<FeatureReport* const> titled_reports() const { return titled_; }
  std::span<FeatureReport* const> untitled_reports() const { return untitled_; }
  // The one that is open, or 0.
  uint16_t http_port() const { return http_port_; }

  const Traffic& traffic() const { return traffic_; }
  SlowLog& slow_log() { return slow_log_; }
  Monitors& monitors() { return monitors_; }
  const BigBatches& big_batches() const { return big_batches_; }
  PerShard<BigKeys>& big_keys() { return big_keys_; }
  const PerShard<ExpirySample>& expiries() const { return expiries_; }

  // CONFIG RESETSTAT.
  void ResetCounters();

 private:
  Dispatcher& dispatcher_;
  GroupHandle& group_;
  const Sources sources_;
  std::vector<FeatureReport*> titled_;
  std::vector<FeatureReport*> untitled_;
  uint16_t http_port_ = 0;

  Traffic traffic_;
  SlowLog slow_log_;
  Monitors monitors_;
  BigBatches big_batches_;
  PerShard<BigKeys> big_keys_;
  PerShard<ExpirySample> expiries_;
};

}  // namespace holdfast
