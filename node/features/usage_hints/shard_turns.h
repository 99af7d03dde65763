#pragma once

#include <functional>

#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/work.h"

namespace holdfast {

// Takes a turn with each shard, in parallel. It blocks until all are over, so neither it nor what
// calls it is for a worker's thread.
inline void VisitShards(Engine& engine, const std::function<void(const Work&, Shard&)>& visit) {
  engine.RunAndWait(Job::Kind::kScatter, engine.all_shards(),
                    [&](Work& work) { visit(work, engine.shard(*work.held().begin())); });
}

}  // namespace holdfast
