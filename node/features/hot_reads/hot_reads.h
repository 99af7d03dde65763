#pragma once

#include <deque>

#include "node/command/command_observer.h"
#include "node/features/diagnostics/reports/feature_report.h"
#include "node/features/hot_reads/reply_copies.h"

namespace holdfast {

class Diagnostics;

// Lets every thread answer the reads of a hot key, from a copy of the reply. Any thread.
class HotReads final : private CommandObserver, private FeatureReport {
 public:
  HotReads(Dispatcher& dispatcher, Diagnostics& diagnostics);

 private:
  void Ran(Call& call, const Measured& measured) override;
  void AddInfo(InfoWriter& info) const override;
  void ResetCounters() override;

  PerShard<CopiedKeys> shards_;
  std::deque<ReplyCopies> workers_;
};

}  // namespace holdfast
