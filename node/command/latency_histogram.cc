#include "node/command/latency_histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace holdfast {

// A time counts in steps of a sixteenth of a microsecond, and keeps its five highest bits.
void LatencyHistogram::Add(uint64_t ns, uint64_t calls) {
  const uint64_t steps = ns * kStepsPerDoubling / 1000;
  const size_t dropped_bits = std::bit_width(steps / (2 * kStepsPerDoubling));
  const size_t bucket = dropped_bits * kStepsPerDoubling + (steps >> dropped_bits);
  buckets_[std::min(bucket, buckets_.size() - 1)] += calls;
}

void LatencyHistogram::Add(const LatencyHistogram& other) {
  for (size_t i = 0; i < buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
}

void LatencyHistogram::Clear() {
  for (Relaxed<uint64_t>& bucket : buckets_) bucket = 0;
}

uint64_t LatencyHistogram::Calls() const {
  uint64_t calls = 0;
  for (const Relaxed<uint64_t>& bucket : buckets_) calls += bucket;
  return calls;
}

double LatencyHistogram::Percentile(double percent) const {
  const double wanted = std::max(std::round(static_cast<double>(Calls()) * percent / 100), 1.0);
  size_t bucket = 0;
  for (uint64_t calls = 0; bucket + 1 < buckets_.size(); ++bucket) {
    calls += buckets_[bucket];
    if (static_cast<double>(calls) >= wanted) break;
  }
  const size_t dropped_bits = std::max<size_t>(bucket / kStepsPerDoubling, 1) - 1;
  const uint64_t steps = (bucket - dropped_bits * kStepsPerDoubling + 1) << dropped_bits;
  return static_cast<double>(steps) / kStepsPerDoubling;
}

LatencyHistogram::PowersOfTwo LatencyHistogram::InPowersOfTwo() const {
  PowersOfTwo powers{};
  for (size_t i = 0; i < buckets_.size(); ++i) {
    powers[std::min(i / kStepsPerDoubling, powers.size() - 1)] += buckets_[i];
  }
  return powers;
}

}  // namespace holdfast
