#pragma once

#include <cstddef>
#include <string>

#include "storage/effects/key.h"

namespace holdfast {

// A key that outlives its request.
struct OwnedKey {
  explicit OwnedKey(const Key& key) : name(key.name), hash(key.hash), db(key.db) {}

  operator Key() const {
    Key key;
    key.name = name;
    key.hash = hash;
    key.db = db;
    return key;
  }

  std::string name;
  uint64_t hash;
  int db;
};

// For tables of OwnedKey that are searched by Key.
struct KeyHash {
  using is_transparent = void;
  size_t operator()(const Key& key) const { return key.hash + key.db; }
};
struct KeyEqual {
  using is_transparent = void;
  bool operator()(const Key& a, const Key& b) const { return a == b; }
};

}  // namespace holdfast
