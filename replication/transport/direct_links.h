#pragma once

#include <future>
#include <list>
#include <memory>
#include <mutex>

#include "base/sockets.h"
#include "replication/transport/network.h"

namespace holdfast {

class PeerListener;
class Watchdog;

// Links that are a plain socket, for the messages that a commit waits for. One of those wakes a
// single thread, the receiver's. Over gRPC it wakes about eight, since it passes between threads on
// both sides and is answered by an update of the flow control. Any thread may call it.
class DirectLinks {
 public:
  explicit DirectLinks(Watchdog& watchdog) : watchdog_(watchdog) {}

  // As Network::Dial, to one IP address. Null if what listens there has no direct links.
  Result<std::unique_ptr<Link>> Dial(const Address& ip, peer::Frame& first, Link::Duration timeout,
                                     const Network::DialWatch& watch);

  // Whether what has arrived on a new connection begins such a link.
  static bool Opens(const OwnedDescriptor& socket);
  // On a thread of its own. The other two arguments must last until Join.
  void Serve(Incoming incoming, PeerListener& listener, const Network::Serve& serve);
  // Waits until no link is being served.
  void Join();

 private:
  Watchdog& watchdog_;
  std::mutex mutex_;
  std::list<std::future<void>> served_;
};

}  // namespace holdfast
