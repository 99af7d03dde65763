#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

// Recent refusals, for ACL LOG. Any thread.
class AclLog {
 public:
  struct Entry {
    std::string_view reason;
    std::string_view context;
    std::string object;
    std::string user;
    std::string client;
    uint64_t count = 1;
    uint64_t id = 0;
    int64_t created_ms = 0;
    int64_t updated_ms = 0;
  };

  // A refusal like a recent one adds to that one's count.
  void Add(Entry entry, size_t max_entries);
  // The newest first.
  std::vector<Entry> Entries(size_t count) const;
  void Clear();
  // All the refusals with this reason, whether or not their entries were kept.
  uint64_t Count(std::string_view reason) const;
  void ResetCounts();

 private:
  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  uint64_t next_id_ = 0;
  std::map<std::string_view, uint64_t> counts_;
};

}  // namespace holdfast
