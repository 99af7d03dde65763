#include "node/engine/shard_key_copy.h"

#include <utility>

#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/work.h"
#include "storage/keyspace/replay.h"

namespace holdfast {
namespace {

constexpr size_t kMaxSmallBytes = size_t{8} << 20;  // Of all the shards.
constexpr size_t kChunkBytes = size_t{256} << 10;

}  // namespace

ShardKeyCopy::ShardKeyCopy(Engine& engine, std::string keys)
    : engine_(engine),
      keys_(std::move(keys)),
      parts_(std::make_shared<std::vector<Part>>(engine.shard_count())) {}

ShardKeyCopy::~ShardKeyCopy() {
  // Only a shard may let go of the segments that its values share.
  for (const int index : engine_.all_shards()) {
    if ((*parts_)[index].big_values.empty()) continue;
    engine_.scheduler().Submit(
        nullptr, Job::Kind::kScatter, ShardSet(index), [parts = parts_, index](Work& work) {
          LazyFree& dropped = work.engine().shard(index).keyspace().lazy_free();
          for (BigValue& value : (*parts)[index].big_values) dropped.Take(std::move(value.object));
        });
  }
}

void ShardKeyCopy::Take(Shard& shard) {
  Part& part = (*parts_)[shard.index()];
  part.taken = true;
  const Keyspace& keyspace = shard.keyspace();
  const size_t max_bytes = kMaxSmallBytes / engine_.shard_count();
  Effect effect{};
  for (FieldReader in(keys_); !in.empty() && part.small_values.size() < max_bytes;) {
    INVARIANT(ReadEffect(in, effect));
    if (engine_.ShardOfSlot(effect.slot) != shard.index()) continue;
    const Key key(effect.db, effect.key, effect.slot);
    PutDelete(part.small_values, key);
    const Entry* entry = keyspace.HasDatabase(key.db) ? keyspace.FindStored(key) : nullptr;
    if (entry != nullptr && !PutIfSmall(part.small_values, key, *entry)) {
      part.big_values.emplace_back(key, *entry);
    }
  }
}

Result<std::string> ShardKeyCopy::Next() {
  for (; next_shard_ < engine_.shard_count(); ++next_shard_) {
    Part& part = (*parts_)[next_shard_];
    bool taken = false;
    std::string chunk;
    engine_.RunAndWait(Job::Kind::kScatter, ShardSet(next_shard_), [&](Work&) {
      taken = part.taken;
      chunk = NextOf(part, engine_.shard(next_shard_));
    });
    if (!taken) return Error("this node stopped leading before it had copied the keys");
    if (!chunk.empty()) return chunk;
  }
  return std::string();
}

std::string ShardKeyCopy::NextOf(Part& part, Shard& shard) {
  std::string chunk = std::exchange(part.small_values, {});
  while (chunk.size() < kChunkBytes && !part.big_values.empty()) {
    BigValue& value = part.big_values.back();
    if (value.PutPiece(chunk)) continue;
    shard.keyspace().lazy_free().Take(std::move(value.object));
    part.big_values.pop_back();
  }
  return chunk;
}

}  // namespace holdfast
