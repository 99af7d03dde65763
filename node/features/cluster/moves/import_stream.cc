#include "node/features/cluster/moves/import_stream.h"

#include <utility>

#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "storage/effects/effect.h"
#include "storage/keyspace/replay.h"

namespace holdfast {
namespace {

constexpr size_t kSliceBytesPerShard = size_t{48} << 10;

Key DestinationOf(const Effect& effect) {
  FieldReader payload(effect.payload);
  return ReadDestination(payload);
}

bool Belongs(const Effect& effect, const SlotSet& slots) {
  if (effect.OnEveryShard() || effect.db == kSystemDb || !slots.Has(effect.slot)) return false;
  return !effect.OnTwoKeys() || DestinationOf(effect).slot() == effect.slot;
}

std::string DeletionsOfAllKeysIn(std::string_view effects, const Keyspace& keyspace) {
  std::string deletions;
  const auto add = [&](const Key& key) {
    if (keyspace.HasDatabase(key.db)) PutDelete(deletions, key);
  };
  Effect effect{};
  for (FieldReader in(effects); !in.empty() && ReadEffect(in, effect);) {
    add(Key(effect.db, effect.key, effect.slot));
    if (effect.OnTwoKeys()) add(DestinationOf(effect));
  }
  return deletions;
}

Status ReplayAndLog(Work& work, std::string_view effects) {
  const std::vector<Keyspace*> held = work.Keyspaces();
  work.SetReplaying(true);
  Status status = ReplayEffects(effects, held, [&](uint16_t) { return held.front(); });
  work.SetReplaying(false);
  if (status.ok()) held.front()->turn().effects->bytes += effects;
  return status;
}

}  // namespace

void ImportStream::Append(std::string_view bytes) {
  bytes_.erase(0, std::exchange(at_, 0));
  bytes_ += bytes;
}

Result<ImportStream::Slice> ImportStream::Next(const Engine& engine) {
  Slice slice;
  Effect effect{};
  for (FieldReader in(std::string_view(bytes_).substr(at_)); !in.empty();) {
    const bool valid = ReadEffect(in, effect);
    if (!in.ok()) break;
    if (!valid || !Belongs(effect, slots_)) {
      return Error("the source sent data that is malformed, or from a newer release");
    }
    const size_t end = effect.payload.data() + effect.payload.size() - bytes_.data();
    slice.resize(engine.shard_count());
    std::string& part = slice[engine.ShardOfSlot(effect.slot)];
    part.append(bytes_, at_, end - at_);
    at_ = end;
    if (part.size() >= kSliceBytesPerShard) break;
  }
  return slice;
}

Status ApplyImported(Work& work, std::string_view effects) {
  Status status = ReplayAndLog(work, effects);
  // Some of them have changed memory and are not in the log. This makes the two agree again.
  if (!status.ok()) {
    INVARIANT(ReplayAndLog(work, DeletionsOfAllKeysIn(effects, *work.Keyspaces().front())).ok());
  }
  return status;
}

}  // namespace holdfast
