// Keyspace: stale values and absent markers.
#include <string>

#include "storage/keyspace/keyspace.h"
#include "storage/keyspace/shadow.h"

namespace holdfast {

void Keyspace::SetShadow(const Key& key, Shadow kind, std::string_view value, int64_t expiry) {
  const Key shadow = Counterpart(key);
  std::string bytes(1, static_cast<char>(kind));
  bytes += value;
  SetString(shadow, FindStored(shadow), bytes, expiry);
}

void Keyspace::DropShadow(const Key& key) {
  // Replay finds this deletion in the log, and a snapshot may give the shadow before its key.
  if (key.db < 0 || turn_.expiry == Turn::Expiry::kIgnore) return;
  const Key shadow = Counterpart(key);
  if (Entry* entry = FindStored(shadow)) Delete(shadow, *entry);
}

bool Keyspace::ExpireIntoShadow(const Key& key, Entry& entry) {
  const Entry* grace = key.db < 0 ? nullptr : FindStored(Counterpart(key));
  if (!IsShadowOf(Shadow::kGrace, grace) || grace->expiry() < turn_.now_ms) return false;
  const int64_t until = grace->expiry();
  const std::string name(key.name);
  const std::string value(entry.string());
  Key kept = key;
  kept.name = name;
  Delete(kept, entry);
  SetShadow(kept, Shadow::kStale, value, until);
  return true;
}

}  // namespace holdfast
