#pragma once

#include <cstdint>
#include <span>

#include "node/command/batch/scatter_part.h"

namespace holdfast {

// Puts a scattered batch's replies back in order, and gives the batch its outcome. `parts` are by
// shard, and each of the batch's has finished and has reached its section. `share_shards` has the
// shard of each of its shares, in the order of the requests. `ran_here` are the parts that this
// thread ran itself. For the batch's own thread.
void Gather(Batch& batch, std::span<ScatterPart> parts, const uint8_t* share_shards,
            const ShardSet& ran_here);

}  // namespace holdfast
