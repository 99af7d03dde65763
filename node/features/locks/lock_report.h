#pragma once

#include "node/features/diagnostics/reports/feature_report.h"
#include "node/features/locks/lock_survey.h"

namespace holdfast {

class CommandTable;
class Diagnostics;
class Locks;

// What INFO, the metrics and the dashboard say of locks. FeatureReport says who may call it.
class LockReport final : private FeatureReport {
 public:
  LockReport(Dispatcher& dispatcher, Locks& locks, Diagnostics& diagnostics);

 private:
  std::string_view title() const override { return "Locks"; }
  void AddInfo(InfoWriter& info) const override;
  void ResetCounters() override;
  void AddMetrics(MetricsWriter& metrics) override;
  void AddStatus(boost::json::object& status) override;
  void AddKeyLists(const std::shared_ptr<const User>& user, boost::json::object& lists) override;

  const CommandTable& commands_;
  Locks& locks_;
  LockSurvey survey_;
};

}  // namespace holdfast
