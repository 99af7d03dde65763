#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "storage/effects/key.h"

namespace holdfast {

struct User;

// A key as a report keeps it. A long name is cut, so that reports take bounded memory.
struct NamedKey {
  static constexpr size_t kMaxNameBytes = 512;

  NamedKey() = default;
  explicit NamedKey(const Key& key)
      : start(key.name.substr(0, kMaxNameBytes)), length(key.name.size()), db(key.db) {}

  bool Matches(std::string_view name) const {
    return name.size() == length && name.starts_with(start);
  }
  // The name, with a note of what was cut.
  std::string Shown() const;
  // Whether the user may read the key. A cut name matches only the pattern `*`.
  bool VisibleTo(const User& user) const;

  std::string start;
  size_t length = 0;
  int db = 0;
};

// Drops the rows whose `key` the user may not read. Without a user, it drops none.
template <typename Row>
void HideKeysFrom(const User* viewer, std::vector<Row>& rows) {
  if (viewer == nullptr) return;
  std::erase_if(rows, [&](const Row& row) { return !row.key.VisibleTo(*viewer); });
}

}  // namespace holdfast
