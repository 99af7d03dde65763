#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "replication/messages/packet.h"

namespace holdfast {

// Judges when the messages of a cluster's other groups must be counted as missed. A group that is
// down may only be cut off, and still publish. So it is missed again and again, but ever more
// seldom, since it is more likely dead. One thread at a time.
class GroupWatch {
 public:
  // `awake` is as in SenderWatch::Clocks. Returns whether messages must be counted as missed.
  bool Review(std::span<const OtherGroups::Entry> groups, consensus::Duration awake);

 private:
  struct Down {
    consensus::Duration due;
    consensus::Duration pause;
  };

  std::map<uint64_t, Down> down_;
};

}  // namespace holdfast
