#include "storage/keyspace/shadow.h"

namespace holdfast {

std::string ShadowString(Shadow kind, std::string_view value) {
  std::string bytes(1, static_cast<char>(kind));
  bytes += value;
  return bytes;
}

std::optional<int64_t> StaleUntil(const DatabaseSet& databases, const Key& key, int64_t now_ms) {
  if (!databases.has_shadows() || key.db < 0) return std::nullopt;
  const Entry* grace = databases.Find(Counterpart(key));
  if (!IsShadowOf(Shadow::kGrace, grace) || grace->expiry() < now_ms) return std::nullopt;
  return grace->expiry();
}

}  // namespace holdfast
