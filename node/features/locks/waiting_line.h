#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

namespace holdfast {

class BlockedCommand;

// The blocked LOCK.ACQUIRE commands of one lock, in the order of their arrival. For whoever has the
// lock's shard.
class WaitingLine {
 public:
  static std::string_view OwnerOf(const BlockedCommand& waiter);

  bool empty() const { return by_arrival_.empty(); }
  size_t size() const { return by_arrival_.size(); }
  std::shared_ptr<BlockedCommand> first() const { return by_arrival_.begin()->second; }
  std::vector<std::shared_ptr<BlockedCommand>> AllOf(std::string_view owner) const;

  void Add(std::shared_ptr<BlockedCommand> waiter);
  // False if it was not in the line.
  bool Remove(const BlockedCommand& waiter);

 private:
  std::map<uint64_t, std::shared_ptr<BlockedCommand>> by_arrival_;
  std::map<const BlockedCommand*, uint64_t> arrival_of_;
  std::set<std::pair<std::string_view, uint64_t>> by_owner_;
  uint64_t arrivals_ = 0;
};

}  // namespace holdfast
