#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <vector>

#include "replication/followers/missing_replicas.h"
#include "replication/followers/packet_feed.h"
#include "replication/membership/local_member.h"
#include "replication/transport/broadcasts.h"

namespace holdfast {

// The read replicas that follow this node. They get what has committed, so any node can feed them,
// whatever its role. Any thread may call it.
class Feeds {
 public:
  struct Hooks {
    std::function<std::optional<Address>()> primary;  // If this node is in touch with one.
    std::function<void()> progress;
    // A replica has come or a broadcast is queued. Must soon lead to Driver::Poke.
    std::function<void()> changed;
  };
  struct Reader {
    Card card;
    consensus::Index synced = 0;
    consensus::Index next = 1;
    consensus::Time heard_at{};
    bool in_step = false;  // Past its full sync.
  };

  Feeds(Store& store, Driver& driver, Primary& primary, PacketOutbox& outbox, Hooks hooks);

  // Why this node has nothing to feed.
  Status Available() const;
  // Feeds a link until it breaks, or its replica is no longer `entitled`.
  Status Serve(Link& link, const Hello& hello, const std::function<bool()>& entitled);
  void Broadcast(const SharedMessage& message);
  std::vector<Reader> readers() const;
  std::vector<MissingReplicas::Replica> missing() const;
  // As MissingReplicas::Forget.
  bool ForgetMissing(const std::string& name);
  std::optional<consensus::Index> OldestNeeded() const;

 private:
  struct Feed {
    Reader reader;  // Under mutex_.
    BroadcastQueue broadcasts;
  };

  // Succeeds if the replica says farewell.
  Status Run(Link& link, Feed& feed, const std::function<bool()>& entitled);
  Status SendWhole(Link& link, Feed& feed);
  Status SendNews(Link& link, Feed& feed, PacketFeed& packets, uint64_t history,
                  consensus::Index has);

  Store& store_;
  Driver& driver_;
  Primary& primary_;
  PacketOutbox& outbox_;
  const Hooks hooks_;

  mutable std::mutex mutex_;
  std::list<Feed> feeds_;
  MissingReplicas missing_;
};

}  // namespace holdfast
