#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/sockets.h"
#include "replication/group_status.h"

namespace holdfast {

// Accepts the peer port's connections on a thread of its own, and ends those that do not prove in
// time that they know the secret. Only so many may be unproved; one more ends the oldest, so idle
// ones cannot keep a member out. gRPC's own listener has no such limit. Any thread may call it.
class PeerListener {
 public:
  // Comes once the other side has sent something. The socket does not block.
  using Accepted = std::function<void(Incoming)>;

  explicit PeerListener(std::vector<OwnedDescriptor> sockets) : sockets_(std::move(sockets)) {}
  ~PeerListener() { Stop(); }

  void Start(Accepted accepted);
  void Stop();
  // The connection from this IP address and port may stay.
  void Proved(const Address& remote);

 private:
  struct Unproved {
    Address remote;
    // A duplicate, since the other's owner may close it and its number be used again.
    OwnedDescriptor socket;
    std::chrono::nanoseconds deadline;
    OwnedDescriptor silent;  // The other, until it is handed on.
  };

  void Run(const Accepted& accepted);
  Status Accept(int listening);
  std::vector<int> Silent();
  std::optional<Incoming> TakeSilent(int fd);
  // Ends the overdue ones, and the oldest beyond `most`. Returns poll's timeout for the next.
  int EndUnproved(size_t most);

  const std::vector<OwnedDescriptor> sockets_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::deque<Unproved> unproved_;  // The oldest first.
  std::thread thread_;
};

}  // namespace holdfast
