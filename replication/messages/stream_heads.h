#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "replication/messages/packet.h"

namespace holdfast {

// The newest packet of each stream that has been seen. One thread at a time.
class StreamHeads {
 public:
  struct Verdict {
    bool fresh = false;
    // Packets of its stream have been missed, the last of which is of this time.
    std::optional<consensus::Time> missed_until = {};
  };

  Verdict Advance(const Packet& packet);
  // Appends a kOmitted for each.
  void List(std::vector<Packet>& out) const;

 private:
  struct Head {
    MessageReach reach;
    uint64_t number;
    consensus::Time at;
  };

  std::map<uint64_t, Head> heads_;
};

}  // namespace holdfast
