#include "node/features/hot_keys/key_rates.h"

#include <algorithm>

#include "node/config/settings.h"

namespace holdfast {

bool HotKey::IsHot(const Settings& settings) const {
  return per_second >= static_cast<double>(settings.hotkeys_requests_per_second);
}

void KeyRates::Advance(int64_t now_ms, int64_t window_ms) {
  const int64_t half_ms = window_ms / 2;
  if (half_ms == half_ms_ && now_ms < started_ms_ + half_ms) return;
  before_.clear();
  if (half_ms == half_ms_ && now_ms < started_ms_ + window_ms) before_ = running_.leaders();
  running_.Clear();
  half_ms_ = half_ms;
  started_ms_ = now_ms - now_ms % half_ms;
}

void KeyRates::Add(const Key& key, double weight, bool write, int64_t now_ms, int64_t window_ms) {
  const std::lock_guard lock(mutex_);
  Advance(now_ms, window_ms);
  running_.Add(key, weight, write);
}

void KeyRates::AppendTo(std::vector<HotKey>& out, double least, int64_t now_ms, int64_t window_ms) {
  const std::lock_guard lock(mutex_);
  Advance(now_ms, window_ms);
  std::vector<Sketch::Leader> both = before_;
  for (const Sketch::Leader& leader : running_.leaders()) {
    const auto same = std::ranges::find(both, leader.id, &Sketch::Leader::id);
    if (same == both.end()) {
      both.push_back(leader);
      continue;
    }
    same->total += leader.total;
    same->additions += leader.additions;
    same->writes += leader.writes;
  }
  const auto span_ms = static_cast<double>(half_ms_ + std::max<int64_t>(now_ms - started_ms_, 0));
  for (Sketch::Leader& leader : both) {
    if (leader.total < least) continue;
    out.push_back({std::move(leader.key), leader.total * 1000 / span_ms,
                   static_cast<double>(leader.writes) / static_cast<double>(leader.additions)});
  }
}

}  // namespace holdfast
