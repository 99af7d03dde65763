#pragma once

#include <memory>

#include "replication/group.h"

namespace holdfast {

// The replica group, for parts that are made before it is opened. It is open before any worker
// runs, and until all have stopped. Any thread may use it in between.
class GroupHandle {
 public:
  void Open(std::unique_ptr<Group> group) { group_ = std::move(group); }
  void Close() { group_.reset(); }

  Group& operator*() const { return *group_; }
  Group* operator->() const { return group_.get(); }

 private:
  std::unique_ptr<Group> group_;
};

}  // namespace holdfast
