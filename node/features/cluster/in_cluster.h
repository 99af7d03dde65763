// What the commands of Cluster mode share.
#pragma once

#include <string_view>

#include "node/features/cluster/cluster.h"
#include "node/command/call.h"
#include "node/command/arguments/fields.h"
#include "node/engine/engine.h"

namespace holdfast {

// For a row's `run`: the command exists on a standalone node too, and says why it does not work.
template <Status (*kRun)(Call&, Cluster&)>
Status InCluster(Call& call) {
  Cluster* cluster = call.node().cluster();
  if (cluster == nullptr) return Error("ERR This instance has cluster support disabled");
  return kRun(call, *cluster);
}

}  // namespace holdfast
