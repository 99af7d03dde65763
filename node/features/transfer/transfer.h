#pragma once

#include "node/features/group_handle.h"
#include "node/features/transfer/expiry_hold.h"

namespace holdfast {

class Dispatcher;

// The node's side of the command-line tool's imports, exports and backups. Any thread.
class Transfer {
 public:
  Transfer(Dispatcher& dispatcher, GroupHandle& group);

  Group& group() const { return *group_; }

 private:
  GroupHandle& group_;
  ExpiryHold expiry_hold_;
};

}  // namespace holdfast
