#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "replication/messages/packet.h"
#include "replication/messages/stream_heads.h"

namespace holdfast {

// Packets that wait until each of some receivers has acknowledged them. What it has to drop, it
// tells those who lack it. One thread at a time.
class PacketBacklog {
 public:
  struct Slice {
    std::vector<Packet> packets = {};
    uint64_t end = 0;      // For Acknowledge.
    bool complete = true;  // No more is waiting.
  };

  void Push(Packet packet, consensus::Time now);
  void Trim(consensus::Time now);

  // A new receiver starts with all that is kept. Returns whether it is new.
  bool Add(uint64_t receiver) { return next_.try_emplace(receiver, 0).second; }
  void Remove(uint64_t receiver) { next_.erase(receiver); }

  // About a megabyte, or one packet that is larger. It is the same again until Acknowledge.
  Slice Read(uint64_t receiver) const;
  void Acknowledge(uint64_t receiver, uint64_t end);
  bool WaitsFor(uint64_t receiver) const;
  bool WaitsForAny() const { return OldestNeeded() < end(); }

 private:
  struct Kept {
    Packet packet;
    consensus::Time since;
  };

  uint64_t end() const { return first_ + kept_.size(); }
  uint64_t OldestNeeded() const;
  void DropFirst();

  std::deque<Kept> kept_;
  uint64_t first_ = 0;  // How many have been dropped.
  PacketBudget budget_;
  std::map<uint64_t, uint64_t> next_;  // By receiver.
  StreamHeads dropped_;
  std::array<std::optional<Packet>, 2> dropped_gaps_;  // The latest of each reach.
};

}  // namespace holdfast
