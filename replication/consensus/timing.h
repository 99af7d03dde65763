// Every time of the protocol, as it follows from one timeout. Members may differ in that, and
// change it at any moment, since safety rests on these rules alone:
//
// - A lease is a part of the promise that the followers said they made, never of the leader's own.
// - A promise is never cut short by a later one.
// - No lease relies on more than kBasePromise, and a node promises that much when it starts. So it
//   need not know what it promised before a restart.
// - A message that names no time means kBasePromise. It is from the first release, which always
//   promises that much, and as a leader counts on it.
#pragma once

#include <algorithm>
#include <chrono>

#include "replication/consensus/types.h"

namespace holdfast::consensus {

inline constexpr Duration kBasePromise = std::chrono::milliseconds(700);

// How long a leader may rely on a promise. The margin lets one clock run 10% faster than another.
constexpr Duration LeaseFrom(Duration promise) { return std::min(promise, kBasePromise) * 9 / 10; }

struct Timing {
  // How long a follower refuses to vote after it hears from this node as its leader. The next in
  // line campaigns just after that.
  Duration timeout = std::chrono::milliseconds(400);

  // Often enough to keep up a lease, however long the timeout.
  Duration heartbeat_interval() const { return std::min(timeout, kBasePromise) / 5; }
  // Before a request for votes, or an Append that found no way to its peer, is sent again.
  Duration retry_interval() const { return timeout / 8; }
  // Between the campaigns of two neighbours in the line of succession.
  Duration stagger() const { return timeout / 4; }
  // Without an answer to its Appends for this long, a leader asks what became of them.
  Duration probe_interval() const { return timeout / 2; }
  // A peer answers if it has answered a heartbeat that was sent less than this ago.
  Duration answer_timeout() const { return timeout * 3 / 4; }
  // A leader resigns when a majority has not answered for this long.
  Duration quorum_timeout() const { return timeout * 3 / 2; }
  // For a transfer's target to catch up, and then again for it to win.
  Duration transfer_timeout() const { return timeout; }
  // A node is busy if it takes longer to apply what has committed, or as a winner to begin.
  Duration lag_limit() const { return timeout / 2; }
  // For the driver: a peer or a step that takes longer than this is given up.
  Duration patience() const { return std::max<Duration>(timeout * 5 / 2, std::chrono::seconds(1)); }
};

}  // namespace holdfast::consensus
