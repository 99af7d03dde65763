#include "node/features/locks/waiting_line.h"

#include "node/command/blocked_command.h"

namespace holdfast {

std::string_view WaitingLine::OwnerOf(const BlockedCommand& waiter) {
  return waiter.request.args()[2];
}

std::vector<std::shared_ptr<BlockedCommand>> WaitingLine::AllOf(std::string_view owner) const {
  std::vector<std::shared_ptr<BlockedCommand>> found;
  for (auto next = by_owner_.lower_bound({owner, 0});
       next != by_owner_.end() && next->first == owner; ++next) {
    found.push_back(by_arrival_.at(next->second));
  }
  return found;
}

void WaitingLine::Add(std::shared_ptr<BlockedCommand> waiter) {
  const uint64_t arrival = ++arrivals_;
  by_owner_.emplace(OwnerOf(*waiter), arrival);
  arrival_of_.emplace(waiter.get(), arrival);
  by_arrival_.emplace(arrival, std::move(waiter));
}

bool WaitingLine::Remove(const BlockedCommand& waiter) {
  const auto found = arrival_of_.extract(&waiter);
  if (found.empty()) return false;
  by_owner_.erase({OwnerOf(waiter), found.mapped()});
  by_arrival_.erase(found.mapped());
  return true;
}

}  // namespace holdfast
