#pragma once

#include "node/features/group_handle.h"
#include "node/features/replication/primary_changes.h"

namespace holdfast {

class Acl;
class Dispatcher;

// What clients and operators ask of the replica group. It also tells the group of changed settings.
// Any thread.
class Replication {
 public:
  Replication(Dispatcher& dispatcher, GroupHandle& group, Acl& acl);

  Group& group() const { return *group_; }
  Acl& acl() const { return acl_; }
  const PrimaryChanges& primary_changes() const { return primary_changes_; }

 private:
  GroupHandle& group_;
  Acl& acl_;
  PrimaryChanges primary_changes_;
};

}  // namespace holdfast
