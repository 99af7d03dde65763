#include "node/features/acl/acl_log.h"

#include <algorithm>

#include "base/clock.h"

namespace holdfast {

void AclLog::Add(Entry entry, size_t max_entries) {
  constexpr size_t kMaxTextBytes = 1024;
  constexpr size_t kSearched = 10;
  constexpr int64_t kRecentMs = 60'000;
  entry.object = entry.object.substr(0, kMaxTextBytes);
  entry.user = entry.user.substr(0, kMaxTextBytes);
  entry.created_ms = entry.updated_ms = UnixMs();

  const std::lock_guard lock(mutex_);
  ++counts_[entry.reason];
  const auto end = entries_.begin() + static_cast<ptrdiff_t>(std::min(entries_.size(), kSearched));
  const auto like = std::find_if(entries_.begin(), end, [&](const Entry& old) {
    return old.reason == entry.reason && old.context == entry.context &&
           old.object == entry.object && old.user == entry.user &&
           entry.updated_ms - old.updated_ms <= kRecentMs;
  });
  if (like != end) {
    entry.count += like->count;
    entry.id = like->id;
    entry.created_ms = like->created_ms;
    entries_.erase(like);
  } else {
    entry.id = next_id_++;
  }
  entries_.push_front(std::move(entry));
  while (entries_.size() > max_entries) entries_.pop_back();
}

std::vector<AclLog::Entry> AclLog::Entries(size_t count) const {
  const std::lock_guard lock(mutex_);
  return {entries_.begin(),
          entries_.begin() + static_cast<ptrdiff_t>(std::min(count, entries_.size()))};
}

void AclLog::Clear() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
}

uint64_t AclLog::Count(std::string_view reason) const {
  const std::lock_guard lock(mutex_);
  const auto found = counts_.find(reason);
  return found != counts_.end() ? found->second : 0;
}

void AclLog::ResetCounts() {
  const std::lock_guard lock(mutex_);
  counts_.clear();
}

}  // namespace holdfast
