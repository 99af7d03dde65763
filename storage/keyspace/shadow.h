// What the cache remembers about a key besides its value. It is a string under the same name in
// the database's shadow, so it is logged, snapshotted, counted and moved like any other entry.
//
// The keyspace drops a key's shadow whenever the key is written or deleted. These functions only
// read, on the thread that has the keyspace.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "storage/effects/key.h"
#include "storage/keyspace/database_set.h"

namespace holdfast {

// The first byte of a shadow's string. The letters are stored.
enum class Shadow : char {
  kGrace = 'G',   // The key exists. Once it expires, its value is kept until this entry expires.
  kStale = 'S',   // The rest of the string is that value.
  kAbsent = 'A',  // The cache's source has no such row.
};

inline bool IsShadowOf(Shadow kind, const Entry* shadow) {
  return shadow != nullptr && shadow->string().starts_with(static_cast<char>(kind));
}

inline std::string_view StaleValue(const Entry& shadow) { return shadow.string().substr(1); }

// The shadow of a client's key, or the key of a shadow.
inline Key Counterpart(Key key) {
  key.db = CounterpartDb(key.db);
  return key;
}

// The string that is stored for a shadow.
std::string ShadowString(Shadow kind, std::string_view value);

// Until when the value of a key that expires now is to be served stale. Nothing if it is not.
std::optional<int64_t> StaleUntil(const DatabaseSet& databases, const Key& key, int64_t now_ms);

}  // namespace holdfast
