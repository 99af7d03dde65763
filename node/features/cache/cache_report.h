#pragma once

#include "node/features/cache/cache.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/diagnostics/reports/feature_report.h"
#include "node/features/diagnostics/reports/info_writer.h"

namespace holdfast {

// What INFO says of cache protection. Any thread.
class CacheReport final : private FeatureReport {
 public:
  CacheReport(const Cache& cache, Diagnostics& diagnostics) : cache_(cache) {
    diagnostics.Add(*this);
  }

 private:
  void AddInfo(InfoWriter& info) const override { info.Add("fill_leases", cache_.CountLeases()); }

  const Cache& cache_;
};

}  // namespace holdfast
