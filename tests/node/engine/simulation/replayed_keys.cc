#include "tests/node/engine/simulation/replayed_keys.h"

#include <array>

#include "storage/keyspace/replay.h"
#include "storage/keyspace/snapshot_writer.h"
#include "storage/types/list.h"

namespace holdfast::simulation {

Status ReplayedKeys::Replay(std::string_view effects) {
  TRY(SurveyEffects(effects));
  keyspace_.BeginTurn({});
  return ReplayEffects(effects, std::array{&keyspace_}, [this](uint16_t) { return &keyspace_; });
}

std::string ReplayedKeys::EffectsOf(const Key& key) const {
  std::string effects;
  const Entry* entry = keyspace_.FindStored(key);
  if (entry != nullptr && !PutIfSmall(effects, key, *entry)) {
    PutObject(effects, key, *entry->object(), entry->expiry());
  }
  return effects;
}

Contents ReplayedKeys::Read(const KeyNames& names) const {
  Contents contents;
  for (size_t key = 0; key < kKeys; ++key) {
    const Entry* entry = keyspace_.FindStored(Key(0, names[key]));
    if (entry == nullptr) continue;
    const auto add = [&](std::string_view bytes) { contents[key].push_back(Abridged(bytes)); };
    if (entry->type() == Type::kList) {
      static_cast<const List*>(entry->object())->ForEach(add);
    } else {
      add(entry->string());
    }
  }
  return contents;
}

}  // namespace holdfast::simulation
