// The checks of `holdfast doctor`.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tools/cli/remote.h"

namespace holdfast::cli {

// All its text is printable ASCII.
struct Finding {
  std::string kind;
  std::string summary;
  std::string advice;
  // The facts of the summary, for scripts.
  std::vector<std::pair<std::string, std::string>> texts;
  std::vector<std::pair<std::string, int64_t>> numbers;
};

struct Diagnosis {
  std::vector<Finding> findings;
  std::vector<std::string> notes;  // What a check could not see.
};

// The thresholds that are not settings of the server.
struct Criteria {
  int64_t per_check = 0;  // Findings.
  int64_t miss_percent = 0;
  int64_t cliff_percent = 0;
  int64_t cliff_keys = 0;
  int64_t minutes = 0;  // How far back slow and oversized requests count.
  int64_t watch_ms = 0;
};

Result<Diagnosis> Diagnose(const Remote& node, const Criteria& criteria);

}  // namespace holdfast::cli
