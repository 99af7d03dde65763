// What the commands of Cluster mode share.
#pragma once

#include <string_view>

#include "node/cluster/cluster.h"
#include "node/commands/call.h"
#include "node/node.h"

namespace holdfast {

// For a row's `run`: the command exists on a standalone node too, and says why it does not work.
template <Status (*kRun)(Call&, Cluster&)>
Status InCluster(Call& call) {
  Cluster* cluster = call.node().cluster();
  if (cluster == nullptr) return Error("ERR This instance has cluster support disabled");
  return kRun(call, *cluster);
}

inline void AddField(Reply& reply, std::string_view name, std::string_view text) {
  reply.Bulk(name);
  reply.Bulk(text);
}

inline void AddField(Reply& reply, std::string_view name, std::integral auto number) {
  reply.Bulk(name);
  reply.Integer(static_cast<int64_t>(number));
}

}  // namespace holdfast
