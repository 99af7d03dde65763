#pragma once

#include <array>
#include <chrono>
#include <string>
#include <string_view>

#include "node/features/cluster/cluster.h"

namespace holdfast {

// Requests between groups. Each names its cluster and the group that it is meant for, so a node
// that has taken over an address never answers for another. Any thread but a shard's.
class Bus {
 public:
  Bus(Node& node, Cluster& cluster) : node_(node), cluster_(cluster) {}

  void Serve(Topic topic, Cluster::Handler handler);
  // Tries the group's nodes, the primary first, until one may have taken the request.
  Result<std::string> Ask(GroupId group, Topic topic, std::string_view request,
                          std::chrono::nanoseconds timeout);
  // Topic::kIntroduce, which any node answers to any other.
  Result<std::string> AskStranger(const Address& node, std::string_view request,
                                  std::chrono::nanoseconds timeout);
  // For GroupOptions::answer_call.
  std::string Answer(std::string_view envelope);

 private:
  Status CheckMeantForThisNode(Topic topic, uint64_t cluster, GroupId group);

  Node& node_;
  Cluster& cluster_;
  std::array<Cluster::Handler, static_cast<size_t>(Topic::kCount)> handlers_;
};

}  // namespace holdfast
