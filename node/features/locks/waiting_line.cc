#include "node/features/locks/waiting_line.h"

#include "node/engine/blocking.h"

namespace holdfast {

std::string_view WaitingLine::OwnerOf(const Waiter& waiter) { return waiter.request.args()[2]; }

std::vector<std::shared_ptr<Waiter>> WaitingLine::AllOf(std::string_view owner) const {
  std::vector<std::shared_ptr<Waiter>> found;
  for (auto next = by_owner_.lower_bound({owner, 0});
       next != by_owner_.end() && next->first == owner; ++next) {
    found.push_back(by_arrival_.at(next->second));
  }
  return found;
}

void WaitingLine::Add(std::shared_ptr<Waiter> waiter) {
  const uint64_t arrival = ++arrivals_;
  by_owner_.emplace(OwnerOf(*waiter), arrival);
  arrival_of_.emplace(waiter.get(), arrival);
  by_arrival_.emplace(arrival, std::move(waiter));
}

bool WaitingLine::Remove(const Waiter& waiter) {
  const auto found = arrival_of_.extract(&waiter);
  if (found.empty()) return false;
  by_owner_.erase({OwnerOf(waiter), found.mapped()});
  by_arrival_.erase(found.mapped());
  return true;
}

}  // namespace holdfast
