#include "node/engine/epoch_cutter.h"

#include <algorithm>
#include <vector>

#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "storage/keyspace/replay.h"

namespace holdfast {

Cut EpochCutter::Collect(uint64_t epoch) {
  constexpr size_t kMaxReservedBytes = size_t{1} << 20;
  engine_.scheduler().AwaitEpoch(epoch);
  std::vector<EffectBuffer> buffers;
  size_t uncounted = 0;
  for (const int shard : engine_.all_shards()) {
    EffectBuffer& buffer = engine_.shard(shard).effects(epoch);
    const size_t size = buffers.emplace_back(std::exchange(buffer, {})).bytes.size();
    uncounted += size - CommitMarks::InWholeSteps(size);
    // The next epoch in this buffer is likely to be of the same size.
    buffer.bytes.reserve(std::min(size + size / 4, kMaxReservedBytes));
  }
  engine_.marks().AddUncommitted(static_cast<int64_t>(uncounted));
  Cut cut{epoch, JoinEffects(buffers)};
  if (!cut.effects.empty()) {
    const std::lock_guard lock(mutex_);
    uncommitted_.emplace_back(epoch, cut.effects.size());
  }
  return cut;
}

void EpochCutter::Committed(uint64_t epoch) { Forget(epoch); }

size_t EpochCutter::Forget(uint64_t epoch) {
  size_t bytes = 0;
  {
    const std::lock_guard lock(mutex_);
    for (; !uncommitted_.empty() && uncommitted_.front().first <= epoch; uncommitted_.pop_front()) {
      bytes += uncommitted_.front().second;
    }
  }
  engine_.marks().AddUncommitted(-static_cast<int64_t>(bytes));
  return bytes;
}

}  // namespace holdfast
