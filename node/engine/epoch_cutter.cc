#include "node/engine/epoch_cutter.h"

#include <algorithm>
#include <vector>

#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "storage/keyspace/replay.h"

namespace holdfast {
namespace {

constexpr size_t kModestBytes = size_t{1} << 20;

// The next epoch in a buffer is likely to be of the same size. But none may come, so the room must
// not keep much memory resident.
size_t RoomAfter(size_t bytes) {
  // From this size on the allocator gives fresh pages. They cost nothing until they are touched,
  // but then a fault each, which a buffer that grows pays again at every step.
  constexpr size_t kFreshBytes = size_t{8} << 20;
  if (bytes < kFreshBytes) return std::min(bytes + bytes / 4, kModestBytes);
  return CommitMarks::kMaxUncommittedBytes;
}

}  // namespace

Cut EpochCutter::Collect(uint64_t epoch) {
  engine_.scheduler().AwaitEpoch(epoch);
  return Take(epoch);
}

std::optional<Cut> EpochCutter::CutIfIdle(size_t max_bytes) {
  std::optional<uint64_t> ended;
  engine_.scheduler().ChangeIfIdle([&](Ticket& ticket) {
    size_t bytes = 0;
    for (const int shard : engine_.all_shards()) {
      bytes += engine_.shard(shard).effects(ticket.epoch).bytes.size();
    }
    if (bytes <= max_bytes) ended = ticket.epoch++;
  });
  return ended ? std::optional(Take(*ended)) : std::nullopt;
}

Cut EpochCutter::Take(uint64_t epoch) {
  std::vector<EffectBuffer> buffers;
  size_t uncounted = 0;
  for (const int shard : engine_.all_shards()) {
    EffectBuffer& buffer = engine_.shard(shard).effects(epoch);
    const size_t size = buffers.emplace_back(std::exchange(buffer, {})).bytes.size();
    uncounted += size - CommitMarks::InWholeSteps(size);
    buffer.bytes.reserve(RoomAfter(size));
  }
  engine_.marks().AddUncommitted(static_cast<int64_t>(uncounted));
  Cut cut{epoch, JoinEffects(buffers)};
  // The log keeps a short cut as it is, and counts its room.
  if (cut.effects.size() <= kModestBytes && cut.effects.capacity() > 2 * kModestBytes)
    cut.effects.shrink_to_fit();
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
