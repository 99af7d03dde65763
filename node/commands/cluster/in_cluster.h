// What the commands of Cluster mode share.
#pragma once

#include <string_view>

#include "node/cluster/cluster.h"
#include "node/commands/call.h"
#include "node/commands/fields.h"
#include "node/node.h"

namespace holdfast {

// For a row's `run`: the command exists on a standalone node too, and says why it does not work.
template <Status (*kRun)(Call&, Cluster&)>
Status InCluster(Call& call) {
  Cluster* cluster = call.node().cluster();
  if (cluster == nullptr) return Error("ERR This instance has cluster support disabled");
  return kRun(call, *cluster);
}

}  // namespace holdfast
