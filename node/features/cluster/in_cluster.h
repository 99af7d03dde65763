// What the commands of Cluster mode share.
#pragma once

#include <string_view>

#include "node/command/arguments/fields.h"
#include "node/command/call.h"
#include "node/features/cluster/cluster.h"

namespace holdfast {

// For a row's `run`: the command exists on a standalone node too, and says why it does not work.
template <Status (*kRun)(Call&, Cluster&)>
Status InCluster(Call& call) {
  Cluster& cluster = call.state<Cluster>();
  if (!cluster.enabled()) return Error("ERR This instance has cluster support disabled");
  return kRun(call, cluster);
}

}  // namespace holdfast
