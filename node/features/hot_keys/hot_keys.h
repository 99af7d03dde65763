#pragma once

#include "node/features/diagnostics/reports/feature_report.h"
#include "node/features/hot_keys/key_profile.h"
#include "node/features/hot_keys/key_sampler.h"

namespace holdfast {

class Diagnostics;
class Dispatcher;

// The keys that are requested most, from a sample that is always taken, and those that cost most,
// from a profile on request. Any thread.
class HotKeys final : private FeatureReport {
 public:
  HotKeys(Dispatcher& dispatcher, Diagnostics& diagnostics);

  KeySampler& sampler() { return sampler_; }
  KeyProfile& profile() { return profile_; }

 private:
  void AddMetrics(MetricsWriter& metrics) override;
  void AddKeyLists(const std::shared_ptr<const User>& user, boost::json::object& lists) override;

  Dispatcher& dispatcher_;
  KeySampler sampler_;
  KeyProfile profile_;
};

}  // namespace holdfast
