#pragma once

#include <cstddef>
#include <cstdint>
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

  // For the messages that this node's own subscribers had to wait for.
  using HeldVisitor = std::function<void(Space space, std::string_view channel,
                                         std::string_view message, const Hold& hold)>;

  enum class Outcome : uint8_t {
    kTaken,
    kHeld,      // This node's subscribers must not get it before Resume gives it back.
    kStopping,  // Nobody may be told that it was published.
  };

  explicit Relay(Engine& engine) : engine_(engine) {}

  // Before any worker runs.
  void Connect(GroupMessages& others) { others_ = &others; }
  bool has_listeners() const { return others_->wanted(); }
  // Whether this node leads others.
  bool wanted() const;
  bool cut_off() const { return others_->cut_off(); }

  Outcome Send(Space space, std::string_view channel, std::string_view message, const Hold& hold,
               MessageReach reach);
  // For GroupMessages::Hooks::resume. Gives back what is held, before any later Send returns. If
  // some of that has had to be dropped, it calls `lost` in its place.
  void Resume(const HeldVisitor& visit, const std::function<void()>& lost);
  static void Unpack(std::string_view packed, const Visitor& visit);

 private:
  struct Parcel {
    Hold hold;
    MessageReach reach;
    bool dropped = false;
    bool held = false;
    size_t messages = 0;
    std::string packed = {};
  };

  // The one that takes the next message. With mutex_ held.
  Parcel& ParcelFor(const Hold& hold, MessageReach reach);
  // With mutex_ held.
  void StartSending();
  // On worker 0, for as long as anything waits.
  void SendAllowed();

  Engine& engine_;
  GroupMessages* others_ = nullptr;
  std::mutex mutex_;
  std::deque<Parcel> waiting_;
  size_t waiting_bytes_ = 0;
  size_t longest_ = 0;  // No message that waits is longer.
  bool sending_ = false;
  bool holding_ = false;
};

}  // namespace holdfast
