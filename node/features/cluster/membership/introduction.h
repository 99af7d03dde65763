#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "cluster/slot_map.h"

namespace holdfast {

// What a node tells any other about itself, whether or not the two share a cluster.
struct Introduction {
  GroupId group = 0;
  uint64_t cluster = 0;
  SlotMap map = {};  // In no cluster: the node's own group, if the node is its primary.
  bool moving = false;
  // Only in a binding answer.
  bool has_keys = false;
  std::string listed = {};  // `cluster-group-size` and `cluster-nodes`.

  std::string Encode() const;
  static Result<Introduction> Decode(std::string_view bytes);
};

}  // namespace holdfast
