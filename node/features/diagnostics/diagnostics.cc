#include "node/features/diagnostics/diagnostics.h"

#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/features/acl/acl_log.h"
#include "node/features/cluster/cluster.h"
#include "node/features/cluster/redirects/slot_load.h"

namespace holdfast {

std::span<const Command> IntrospectionCommands();
std::span<const Command> LatencyCommands();
std::span<const Command> MemoryCommands();
std::span<const Command> ReportCommands();

Diagnostics::Diagnostics(Dispatcher& dispatcher, GroupHandle& group, const Sources& sources)
    : dispatcher_(dispatcher),
      group_(group),
      sources_(sources),
      traffic_(dispatcher),
      monitors_(dispatcher.observers()),
      big_keys_(dispatcher.engine()),
      expiries_(dispatcher.engine()) {
  dispatcher.engine().Observe(traffic_);
  dispatcher.observers().Add(monitors_);
  dispatcher.observers().Add(big_batches_);
  dispatcher.observers().Add(slow_log_);
  for (const auto rows : {IntrospectionCommands, LatencyCommands, MemoryCommands, ReportCommands}) {
    dispatcher.commands().Bind(rows(), *this);
  }
}

void Diagnostics::ResetCounters() {
  traffic_.Reset();
  big_batches_.Clear();
  sources_.acl_log.ResetCounts();
  if (sources_.cluster.enabled()) {
    for (uint16_t slot = 0; slot < kSlotCount; ++slot) sources_.cluster.load().Reset(slot);
  }
  for (FeatureReport* report : untitled_) report->ResetCounters();
  for (FeatureReport* report : titled_) report->ResetCounters();
}

}  // namespace holdfast
