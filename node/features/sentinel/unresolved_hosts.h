#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "base/worker.h"
#include "replication/group_status.h"

namespace holdfast {

// Finds the members that are gone together with their names, as a deleted pod is. Redisson resolves
// every listed node at its start, even one that is flagged as down, and fails if it cannot. Any
// thread; only the destructor blocks.
class UnresolvedHosts {
 public:
  // The hosts of the members that do not answer, but for those that resolved when last tried. It
  // goes on trying them, once a second, until a later call names others.
  std::set<std::string> Among(const GroupStatus& status);

 private:
  void Round();

  std::mutex mutex_;
  std::map<std::string, bool> resolves_;
  std::once_flag started_;
  Worker resolver_;
};

}  // namespace holdfast
