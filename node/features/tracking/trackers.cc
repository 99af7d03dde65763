#include "node/features/tracking/trackers.h"

#include <mutex>
#include <string_view>
#include <vector>

namespace holdfast {

void Trackers::Add(Tracker& tracker, Tracker::Mode mode, const std::set<std::string>& prefixes) {
  const std::lock_guard lock(mutex_);
  all_.insert(&tracker);
  tracker.mode = mode;
  tracker.prefixes.insert(prefixes.begin(), prefixes.end());
  if (mode == Tracker::Mode::kBroadcast) broadcasts_.insert(&tracker);
  UpdateHasBroadcasts();
}

void Trackers::Remove(const Tracker& tracker) {
  const std::lock_guard lock(mutex_);
  all_.erase(&tracker);
  broadcasts_.erase(&tracker);
  UpdateHasBroadcasts();
}

void Trackers::UpdateHasBroadcasts() {
  const bool any = !broadcasts_.empty();
  if (has_broadcasts_.exchange(any) == any) return;
  for (BroadcastKeys& changes : changes_) changes.SetWanted(any);
}

void Trackers::Broadcast(const ChangedKeys& changed) const {
  const std::shared_lock lock(mutex_);
  for (const Tracker* tracker : broadcasts_) {
    for (const std::string& prefix : tracker->prefixes) {
      std::vector<std::string> keys;
      for (auto next = changed.lower_bound(prefix);
           next != changed.end() && next->first.starts_with(prefix); ++next) {
        const auto& [key, writer_id] = *next;
        if (!tracker->skips_own_writes || writer_id != tracker->owner_id) keys.push_back(key);
      }
      if (!keys.empty()) tracker->Invalidate(std::move(keys));
    }
  }
}

void Trackers::InvalidateAll() const {
  const std::shared_lock lock(mutex_);
  for (const Tracker* tracker : all_) tracker->Invalidate({});
}

size_t Trackers::CountPrefixes() const {
  const std::shared_lock lock(mutex_);
  std::unordered_set<std::string_view> prefixes;
  for (const Tracker* tracker : broadcasts_) {
    prefixes.insert(tracker->prefixes.begin(), tracker->prefixes.end());
  }
  return prefixes.size();
}

}  // namespace holdfast
