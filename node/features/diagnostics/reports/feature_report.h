#pragma once

#include <memory>
#include <string_view>

namespace boost::json {
class object;
}

namespace holdfast {

class InfoWriter;
class MetricsWriter;
struct User;

// What a feature that diagnostics does not know adds to the node's reports. No call may wait long
// for a shard.
class FeatureReport {
 public:
  virtual ~FeatureReport() = default;

  // Any thread may call these three.
  // With a title, it has a section of INFO, and in every report it follows the node's figures on
  // keys. Without one it stands among those, which in INFO is under Stats.
  virtual std::string_view title() const { return {}; }
  virtual void AddInfo(InfoWriter& /*info*/) const {}
  // CONFIG RESETSTAT.
  virtual void ResetCounters() {}

  // The rest is for the HTTP port's thread.
  // Anyone may read /metrics and /api/status, so these two must name no key.
  virtual void AddMetrics(MetricsWriter& /*metrics*/) {}
  virtual void AddStatus(boost::json::object& /*status*/) {}
  // To /api/keys: only what the user could get by a command.
  virtual void AddKeyLists(const std::shared_ptr<const User>& /*user*/,
                           boost::json::object& /*lists*/) {}
};

}  // namespace holdfast
