// The users and settings that commands have changed for a whole group. Plain values, without I/O.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "storage/effects/wire.h"

namespace holdfast {

// The names of items. They are stored and sent.
constexpr std::string_view kUserPrefix = "user:";        // Its rules, as ACL LIST gives them.
constexpr std::string_view kSettingPrefix = "setting:";  // Its value, as CONFIG GET gives it.
constexpr std::string_view kDefaultUserItem = "user:default";
constexpr std::string_view kPasswordItem = "setting:requirepass";  // A hash, or empty.
// ACL LOAD: a user without an item does not exist. The value is a digest of the loaded users.
constexpr std::string_view kLoadedUsersItem = "loaded-users";
// What members prove to each other where the operator has set no peer secret.
constexpr std::string_view kPeerKeyItem = "peer-key";

// Nothing stands for a user that does not exist.
using SharedValue = std::optional<std::string>;
using SharedValues = std::map<std::string, SharedValue, std::less<>>;

struct SharedItem {
  SharedValue value;
  uint64_t version = 0;  // Of two changes, even in different groups, the later has the higher.
  int64_t made_ms = 0;   // By the wall clock of the node that took the command.

  void Encode(std::string& out) const;
  static SharedItem Decode(FieldReader& in);
  bool operator==(const SharedItem&) const = default;
};
using SharedItems = std::map<std::string, SharedItem, std::less<>>;

void EncodeItems(std::string& out, const SharedItems& items);
// Check `in.ok()` afterwards.
SharedItems DecodeItems(FieldReader& in);

SharedItems ItemsOf(const SharedValues& values, uint64_t version, int64_t made_ms);

struct SharedRecord {
  uint64_t serial = 0;  // Counts the group's changes.
  SharedItems items;

  // A version of 0 if no command has had a say in it.
  SharedItem Find(std::string_view name) const;
  // For a change that follows all of these. `noise` keeps those of different groups apart.
  uint64_t NextVersion(int64_t now_ms, uint16_t noise) const;
  // Those of another group's items that should replace this one's.
  SharedItems NewsIn(const SharedItems& others) const;
  // The same in groups that have had the same changes.
  std::string Digest() const;
};

// Whether storing `changes` does away with an item that they do not name.
bool Obsoletes(const SharedItems& changes, std::string_view name, const SharedItem& item);

// The value of kLoadedUsersItem for the users among `values`.
std::string DigestOfUsers(const SharedValues& values);

}  // namespace holdfast
