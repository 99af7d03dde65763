#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "node/command/subscriptions.h"
#include "node/engine/commit_marks.h"
#include "replication/group_messages.h"

namespace holdfast {

class Engine;

// Packs what is published here for the subscribers of other nodes, and hands it over in order, once
// the publisher's earlier writes are safe. If those are lost, or too much waits, the others are
// told of a gap instead. Any thread.
class Relay {
 public:
  using Visitor =
      std::function<void(Space space, std::string_view channel, std::string_view message)>;

  explicit Relay(Engine& engine) : engine_(engine) {}

  // Before any worker runs.
  void Connect(GroupMessages& others) { others_ = &others; }
  // Whether this node leads others.
  bool wanted() const;

  // False if the node is stopping, and nobody may be told that the message was published.
  bool Send(Space space, std::string_view channel, std::string_view message, const Hold& hold,
            MessageReach reach);
  static void Unpack(std::string_view packed, const Visitor& visit);

 private:
  struct Parcel {
    Hold hold;
    MessageReach reach;
    bool dropped = false;
    size_t messages = 0;
    std::string packed = {};
  };

  // The one that takes the next message. With mutex_ held.
  Parcel& ParcelFor(const Hold& hold, MessageReach reach);
  // On worker 0, for as long as anything waits.
  void SendAllowed();

  Engine& engine_;
  GroupMessages* others_ = nullptr;
  std::mutex mutex_;
  std::deque<Parcel> waiting_;
  size_t waiting_bytes_ = 0;
  size_t longest_ = 0;  // No message that waits is longer.
  bool sending_ = false;
};

}  // namespace holdfast
