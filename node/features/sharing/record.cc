#include "node/features/sharing/record.h"

#include <algorithm>

#include "node/features/scripting/sha1.h"

namespace holdfast {

void SharedItem::Encode(std::string& out) const {
  PutField(out, version);
  PutField(out, made_ms);
  PutField(out, uint64_t{value.has_value()});
  if (value) PutField(out, std::string_view(*value));
}

SharedItem SharedItem::Decode(FieldReader& in) {
  SharedItem item;
  item.version = in.Unsigned();
  item.made_ms = in.Signed();
  if (in.Unsigned() != 0) item.value = in.Bytes();
  return item;
}

void EncodeItems(std::string& out, const SharedItems& items) {
  PutField(out, uint64_t{items.size()});
  for (const auto& [name, item] : items) {
    PutField(out, std::string_view(name));
    item.Encode(out);
  }
}

SharedItems DecodeItems(FieldReader& in) {
  SharedItems items;
  for (uint64_t left = in.Unsigned(); left > 0 && in.ok(); --left) {
    const std::string_view name = in.Bytes();
    items.emplace(name, SharedItem::Decode(in));
  }
  return items;
}

SharedItems ItemsOf(const SharedValues& values, uint64_t version, int64_t made_ms) {
  SharedItems items;
  for (const auto& [name, value] : values) items.emplace(name, SharedItem{value, version, made_ms});
  return items;
}

SharedItem SharedRecord::Find(std::string_view name) const {
  if (const auto found = items.find(name); found != items.end()) return found->second;
  const auto loaded = items.find(kLoadedUsersItem);
  if (loaded == items.end() || !name.starts_with(kUserPrefix)) return {};
  return {std::nullopt, loaded->second.version, loaded->second.made_ms};
}

uint64_t SharedRecord::NextVersion(int64_t now_ms, uint16_t noise) const {
  auto step = static_cast<uint64_t>(std::max<int64_t>(now_ms, 1));
  for (const auto& [name, item] : items) step = std::max(step, (item.version >> 16) + 1);
  return step << 16 | noise;
}

SharedItems SharedRecord::NewsIn(const SharedItems& others) const {
  SharedItems news;
  for (const auto& [name, item] : others) {
    const uint64_t own = Find(name).version;
    // The oldest key holds, so that a group that joins does not change the cluster's.
    const bool wins = name == kPeerKeyItem ? own == 0 || item.version < own : item.version > own;
    if (wins) news.emplace(name, item);
  }
  return news;
}

std::string SharedRecord::Digest() const {
  std::string versions;
  for (const auto& [name, item] : items) {
    PutField(versions, std::string_view(name));
    PutField(versions, item.version);
  }
  return Sha1Hex(versions);
}

bool Obsoletes(const SharedItems& changes, std::string_view name, const SharedItem& item) {
  const auto loaded = changes.find(kLoadedUsersItem);
  return loaded != changes.end() && name.starts_with(kUserPrefix) && !changes.contains(name) &&
         item.version < loaded->second.version;
}

std::string DigestOfUsers(const SharedValues& values) {
  std::string users;
  for (const auto& [name, value] : values) {
    if (!name.starts_with(kUserPrefix) || !value) continue;
    PutField(users, std::string_view(name));
    PutField(users, std::string_view(*value));
  }
  return Sha1Hex(users);
}

}  // namespace holdfast
