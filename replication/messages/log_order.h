#pragma once

#include "replication/log/applier.h"
#include "replication/messages/packet.h"

namespace holdfast {

// Gives packets their place among the log's entries. Any thread may call it, but not under the
// driver's lock.
class LogOrder {
 public:
  enum class Turn : uint8_t {
    kCome,  // A read on this node would see the writes that the packet follows.
    kLater,
    kNever,  // They were lost in a failover, or are another group's.
  };

  LogOrder(const Driver& driver, Persister& persister, const Primary& primary,
           const Applier& applier)
      : driver_(driver), persister_(persister), primary_(primary), applier_(applier) {}

  // Has it follow every write that a client of this node may know of.
  void Stamp(Packet& packet, bool has_read_replicas) const;
  Turn TurnOf(const Packet& packet) const;

 private:
  const Driver& driver_;
  Persister& persister_;
  const Primary& primary_;
  const Applier& applier_;
};

}  // namespace holdfast
