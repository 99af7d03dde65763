#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include "replication/consensus/types.h"
#include "replication/transport/handshake.h"

namespace holdfast {

// The read replicas whose links to this node broke without a farewell. One is forgotten when it
// connects again, when an operator says so, or after kKeptFor. One thread at a time may call it.
class MissingReplicas {
 public:
  static constexpr std::chrono::hours kKeptFor{1};
  static constexpr size_t kMost = 128;  // Past that, the one that went first is forgotten.

  struct Replica {
    Card card;
    consensus::Index synced = 0;
    consensus::Time heard_at{};
  };

  void Add(Replica replica);
  // A node has connected, which may have another address by now, or another disk.
  void Found(const Card& card);
  // By its ID or as host:port. Returns whether there was one.
  bool Forget(const std::string& name);
  std::vector<Replica> List(consensus::Time now) const;

 private:
  std::vector<Replica> replicas_;
};

}  // namespace holdfast
