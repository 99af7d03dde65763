#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "cluster/gossip.h"
#include "node/features/cluster/record/cluster_state.h"
#include "node/features/group_handle.h"

namespace holdfast {

class Engine;

// What a request between groups is about. The numbers are sent. Only a node of revision 0 needs
// kPublish in place of kPackets.
enum class Topic : uint8_t {
  kIntroduce,
  kGossip,
  kPublish,
  kMove,
  kShared,
  kUsage,
  kPackets,
  kCount
};

// Requests between groups. Each names its cluster and the group that it is meant for, so a node
// that has taken over an address never answers for another. Any thread but a shard's.
class Bus {
 public:
  // Has a thread to itself, and may block.
  using Handler = std::function<Result<std::string>(GroupId from, std::string_view request)>;

  Bus(Engine& engine, GroupHandle& group, ClusterState& cluster)
      : engine_(engine), group_(group), cluster_(cluster) {}

  // Before the group opens. Most topics' handlers run only on a primary, and for its own cluster.
  void Serve(Topic topic, Handler handler);
  // Tries the group's nodes, the primary first, until one may have taken the request. The timeout
  // is for its answer.
  Result<std::string> Ask(GroupId group, Topic topic, std::string_view request,
                          std::chrono::nanoseconds timeout);
  // Topic::kIntroduce, which any node answers to any other.
  Result<std::string> AskStranger(const Address& node, std::string_view request,
                                  std::chrono::nanoseconds timeout);
  // Sends gossip to a group's primary, and learns from its answer.
  Result<GossipMessage> Tell(GroupId group, const GossipMessage& request);
  // For GroupOptions::answer_call.
  std::string Answer(std::string_view envelope);

 private:
  Status CheckMeantForThisNode(Topic topic, uint64_t cluster, GroupId group);

  Engine& engine_;
  GroupHandle& group_;
  ClusterState& cluster_;
  std::array<Handler, static_cast<size_t>(Topic::kCount)> handlers_;
};

}  // namespace holdfast
