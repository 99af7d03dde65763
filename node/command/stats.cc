#include "node/command/stats.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"

namespace holdfast {

void CommandStats::AddTime(uint64_t call_ns, uint64_t weight, bool tracked) {
  ns += call_ns * weight;
  if (!tracked) return;
  if (latencies_ == nullptr) {
    latencies_ = std::make_unique<LatencyHistogram>();
    has_latencies_ = true;
  }
  latencies_->Add(call_ns, weight);
}

void CommandStats::AddLatenciesTo(LatencyHistogram& total) const {
  if (has_latencies_) total.Add(*latencies_);
}

void CommandStats::Reset() {
  calls = 0;
  ns = 0;
  rejected = 0;
  failed = 0;
  if (has_latencies_) latencies_->Clear();
}

void BufferSizes::RaiseTo(BufferSizes other) {
  input = std::max(input, other.input);
  output = std::max(output, other.output);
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
  const std::lock_guard lock(mutex_);
  if (const auto found = errors_.find(code); found != errors_.end()) {
    ++found->second;
  } else if (errors_.size() < kMaxCodes) {
    errors_.emplace(code, 1);
  }
}

void Stats::AddErrorsTo(std::map<std::string, uint64_t>& totals) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [code, count] : errors_) totals[code] += count;
}

void Stats::NoteBuffers(BufferSizes sizes) {
  const int64_t now = MonotonicMs() / 1000;
  const std::lock_guard lock(mutex_);
  auto& [second, largest] = buffers_[now % buffers_.size()];
  if (std::exchange(second, now) != now) largest = {};
  largest.RaiseTo(sizes);
}

BufferSizes Stats::RecentBuffers() const {
  const int64_t now = MonotonicMs() / 1000;
  const std::lock_guard lock(mutex_);
  BufferSizes largest;
  for (const auto& [second, sizes] : buffers_) {
    if (now - second < std::ssize(buffers_)) largest.RaiseTo(sizes);
  }
  return largest;
}

void Stats::Reset() {
  for (Relaxed<uint64_t>& counter : counters_) counter = 0;
  for (CommandStats& stats : commands_) stats.Reset();
  const std::lock_guard lock(mutex_);
  errors_.clear();
}

}  // namespace holdfast
