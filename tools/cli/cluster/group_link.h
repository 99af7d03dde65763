// Requests to whichever node leads a group.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/cluster/map_report.h"

namespace holdfast::cli {

class GroupLink {
 public:
  // `credentials` may name any node. A request waits for up to `patience` for a primary.
  GroupLink(Remote credentials, ListedGroup group,
            std::chrono::seconds patience = std::chrono::seconds(30));

  // The request must be harmless to repeat: it is sent again after a failover, and while the group
  // answers that it is busy. An error names the group.
  Result<Value> Call(const std::vector<std::string>& request);

  // The primary's.
  Result<MapReport> Map();
  // A field of one section of INFO, or 0 if it has none of that name.
  Result<uint64_t> InfoNumber(const std::string& section, std::string_view field);

  const std::string& id() const { return group_.id; }
  // As of the last request.
  const Remote& primary() const { return primary_; }

 private:
  Status Connect();

  Remote primary_;
  ListedGroup group_;
  std::chrono::seconds patience_;
  std::optional<Connection> connection_;
};

}  // namespace holdfast::cli
