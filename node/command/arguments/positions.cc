#include "node/command/arguments/positions.h"

#include <algorithm>

namespace holdfast {

IndexRange StartAndStop::Within(size_t size) const {
  const auto length = static_cast<int64_t>(size);
  const int64_t first = std::max<int64_t>(start < 0 ? start + length : start, 0);
  const int64_t last = std::min(stop < 0 ? stop + length : stop, length - 1);
  if (first > last) return {};
  return {static_cast<size_t>(first), static_cast<size_t>(last - first + 1)};
}

Result<StartAndStop> ParseStartAndStop(const Call& call, size_t at) {
  TRY(const int64_t start, call.Integer(at));
  TRY(const int64_t stop, call.Integer(at + 1));
  return StartAndStop{start, stop};
}

IndexRange AtEnd(ListEnd end, uint64_t count, size_t size) {
  count = std::min(count, size);
  return {end == ListEnd::kFront ? 0 : size - count, count};
}

Result<ListEnd> ParseEnd(const Call& call, size_t at, EndWords words) {
  if (call.ArgIs(at, words.front)) return ListEnd::kFront;
  if (call.ArgIs(at, words.back)) return ListEnd::kBack;
  return SyntaxError();
}

Result<int64_t> ParsePopCount(const Call& call, size_t at) {
  return call.IntegerIn(at, 0, INT64_MAX, "ERR value is out of range, must be positive");
}

Result<MultiPop> ParseMultiPop(const Call& call, EndWords words) {
  const bool blocking = call.command().Has(kBlocking);
  size_t at = blocking ? 2 : 1;
  MultiPop pop{.first_key = at + 1};
  TRY(pop.key_count, call.IntegerIn(at, 1, INT64_MAX, "ERR numkeys should be greater than 0"));
  at = pop.first_key + pop.key_count;
  if (at >= call.ArgCount()) return SyntaxError();
  TRY(pop.end, ParseEnd(call, at++, words));
  if (at + 1 < call.ArgCount() && call.ArgIs(at, "count")) {
    TRY(pop.count, call.IntegerIn(at + 1, 1, INT64_MAX, "ERR count should be greater than 0"));
    at += 2;
  }
  if (at != call.ArgCount()) return SyntaxError();
  if (blocking) {
    TRY(pop.timeout_ms, call.TimeoutMs(1));
  }
  return pop;
}

Result<MultiPop> ParseKeysAndTimeout(const Call& call) {
  TRY(const int64_t timeout_ms, call.TimeoutMs(call.ArgCount() - 1));
  return MultiPop{.first_key = 1, .key_count = call.ArgCount() - 2, .timeout_ms = timeout_ms};
}

}  // namespace holdfast
