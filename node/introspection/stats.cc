#include "node/introspection/stats.h"

#include <algorithm>
#include <bit>

namespace holdfast {

void CommandStats::AddTime(uint64_t call_ns, uint64_t weight) {
  ns += call_ns * weight;
  histogram[std::min<size_t>(std::bit_width(call_ns / 1000), kBuckets - 1)] += weight;
}

void Stats::AddError(std::string_view message) {
  // Scripts can make up codes without end.
  constexpr size_t kMaxCodes = 128;
  constexpr size_t kMaxCodeBytes = 32;
  Add(Counter::kErrorReplies);
  std::string_view code = message.substr(0, message.find(' '));
  const auto plain = [](char c) { return c > ' ' && c <= '~' && c != ':' && c != ',' && c != '='; };
  if (code.empty() || code.size() > kMaxCodeBytes ||
      !std::all_of(code.begin(), code.end(), plain)) {
    code = "ERR";
  }
  const std::lock_guard lock(errors_mutex_);
  if (const auto found = errors_.find(code); found != errors_.end()) {
    ++found->second;
  } else if (errors_.size() < kMaxCodes) {
    errors_.emplace(code, 1);
  }
}

void Stats::AddErrorsTo(std::map<std::string, uint64_t>& totals) const {
  const std::lock_guard lock(errors_mutex_);
  for (const auto& [code, count] : errors_) totals[code] += count;
}

void Stats::Reset() {
  for (Relaxed<uint64_t>& counter : counters_) counter = 0;
  for (CommandStats& stats : commands_) {
    stats.calls = 0;
    stats.ns = 0;
    for (Relaxed<uint64_t>& bucket : stats.histogram) bucket = 0;
    stats.rejected = 0;
    stats.failed = 0;
  }
  const std::lock_guard lock(errors_mutex_);
  errors_.clear();
}

}  // namespace holdfast
