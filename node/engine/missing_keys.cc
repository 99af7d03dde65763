#include "node/engine/missing_keys.h"

#include <utility>

#include "storage/keyspace/replay.h"

namespace holdfast {
namespace {

// The primary's shards look up all the keys of a request in one turn.
constexpr size_t kMaxRequestKeys = 16384;
constexpr size_t kMaxRequestBytes = size_t{1} << 20;
constexpr int kMaxCopiesOutrun = 16;

size_t Footprint(const Key& key) { return 2 * sizeof(OwnedKey) + key.name.size(); }

Key KeyOf(const Effect& effect) { return {effect.db, effect.key, effect.slot}; }

Key DestinationOf(const Effect& effect) {
  FieldReader payload(effect.payload);
  return ReadDestination(payload);
}

}  // namespace

bool MissingKeySet::Add(const Key& key) {
  if (bytes_ > max_bytes_ || !keys_.emplace(key).second) return false;
  bytes_ += Footprint(key);
  return true;
}

Status MissingKeySet::CheckSize() const {
  return bytes_ > max_bytes_ ? Error("those writes touched too many keys") : Ok();
}

Result<std::string> MissingKeySet::Lose(std::string_view effects) {
  std::string deletions;
  bool keyed = true;
  const auto lose = [&](const Key& key) {
    if (Add(key)) PutDelete(deletions, key);
  };
  TRY(SurveyEffects(effects, [&](const Effect& effect) {
        keyed = keyed && !effect.OnEveryShard();
        if (effect.kind != EffectKind::kCopy) lose(KeyOf(effect));
        if (effect.OnTwoKeys()) lose(DestinationOf(effect));
      }).status());
  if (!keyed) return Error("those writes flushed or swapped a database");
  TRY(CheckSize());
  return deletions;
}

Result<std::string> MissingKeySet::Filter(std::string_view effects) {
  std::string kept;
  const char* start = effects.data();
  TRY(SurveyEffects(effects, [&](const Effect& effect) {
        const char* end = effect.payload.data() + effect.payload.size();
        const std::string_view bytes(std::exchange(start, end), end);
        if (effect.kind == EffectKind::kSwap) FollowSwap(effect);
        if (effect.OnEveryShard() || !keys_.contains(KeyOf(effect))) {
          kept += bytes;
        } else if (effect.OnTwoKeys()) {
          spread_ |= Add(DestinationOf(effect));
        }
      }).status());
  TRY(CheckSize());
  return kept;
}

void MissingKeySet::FollowSwap(const Effect& effect) {
  FieldReader payload(effect.payload);
  const int a = effect.db;
  const int b = ReadDb(payload);
  std::vector<OwnedKey> moved;
  for (const OwnedKey& key : keys_) {
    const bool shadow = IsShadowDb(key.db);
    const int db = shadow ? CounterpartDb(key.db) : key.db;
    if (db != a && db != b) continue;
    const int other = db == a ? b : a;
    moved.push_back(key);
    moved.back().db = shadow ? CounterpartDb(other) : other;
  }
  for (const OwnedKey& key : moved) spread_ |= Add(key);
}

Result<std::string> MissingKeySet::Request() {
  if (copies_outrun_ > kMaxCopiesOutrun) {
    return Error("their keys are renamed or swapped faster than they can be fetched");
  }
  copied_.clear();
  std::string request;
  size_t count = 0;
  for (const OwnedKey& key : keys_) {
    PutDelete(request, key);
    if (++count == kMaxRequestKeys || request.size() >= kMaxRequestBytes) break;
  }
  return request;
}

Status MissingKeySet::NoteCopied(std::string_view chunk) {
  if (!chunk.empty()) {
    const auto note = [&](const Effect& effect) {
      if (effect.kind == EffectKind::kDelete) copied_.emplace_back(KeyOf(effect));
    };
    return SurveyEffects(chunk, note).status();
  }
  for (const OwnedKey& key : std::exchange(copied_, {}))
    bytes_ -= keys_.erase(key) * Footprint(key);
  copies_outrun_ += std::exchange(spread_, false) ? 1 : 0;
  return Ok();
}

}  // namespace holdfast
