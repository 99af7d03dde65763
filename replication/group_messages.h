// Published messages on their way to other nodes. They are not stored. Each node is given them
// once, in their sender's order and after the writes that they follow, or is told that it has
// missed some.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace holdfast {

// Whom a message is for. A group's read replicas are part of it.
enum class MessageReach : uint8_t { kGroup, kCluster };

struct MissedMessages {
  MessageReach reach = MessageReach::kGroup;  // With kGroup, they may be of either reach.
  std::chrono::nanoseconds ago = {};          // The newest of them is at least this old.
  std::string_view cause = {};
};

// The rest of a cluster. Any thread may call it.
class OtherGroups {
 public:
  struct Entry {
    uint64_t id = 0;
    bool down = false;
  };

  virtual ~OtherGroups() = default;

  virtual std::vector<Entry> List() = 0;
  // Takes the batch to GroupMessages::TakeFromGroup on one node of that group, and blocks. A node
  // of revision 0 answers kUnknownRequest.
  virtual Status Send(uint64_t group, std::string_view batch) = 0;
  // For such a node: the packets, joined.
  virtual Status SendPlain(uint64_t group, std::string_view packets) = 0;
};

// Any thread may call it. Packets arrive at StateMachine::Deliver.
class GroupMessages {
 public:
  struct Hooks {
    // Comes in its place among the deliveries, and must not block.
    std::function<void(const MissedMessages&)> missed = {};
    // The wait that MustWait spoke of is over. It must not block.
    std::function<void()> resume = {};
    OtherGroups* other_groups = nullptr;
  };

  virtual ~GroupMessages() = default;

  // Before Group::Start.
  virtual void SetHooks(Hooks hooks) = 0;
  // Whether another node may be listening.
  virtual bool wanted() const = 0;

  // Whether this member has been without its primary for so long that the others may be about to
  // give it up. They would not learn of the loss of what it published from now on.
  virtual bool cut_off() const = 0;
  // For one who has a message. Whether it must wait for Hooks::resume, even for this node's own
  // subscribers: the node is newly elected, and its predecessor's messages come first.
  virtual bool MustWait() = 0;

  // Announces one message, before anyone is told that it was published. From then on the others
  // either get it or learn of its loss, even if this process dies. False once the node is stopping.
  virtual bool Promise(MessageReach reach) = 0;
  // Each settles `count` promises. A packet follows all writes that have been acknowledged here.
  virtual void Send(std::string packet, size_t count, MessageReach reach) = 0;
  virtual void Abandon(size_t count, MessageReach reach) = 0;

  // Passes what OtherGroups::Send has brought to every node of this group, this one too.
  virtual Status TakeFromGroup(std::string_view batch) = 0;
};

}  // namespace holdfast
