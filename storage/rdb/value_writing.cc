#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "storage/rdb/stream_value.h"
#include "storage/rdb/value.h"
#include "storage/types/hash.h"
#include "storage/types/list.h"
#include "storage/types/long_string.h"
#include "storage/types/set.h"
#include "storage/types/zset.h"

namespace holdfast {
namespace {

template <typename Collection>
uint16_t WriteStrings(RdbType type, const Collection& collection, RdbWriter& out) {
  out.ValueType(type);
  out.Length(collection.size());
  collection.ForEach([&](std::string_view element) { out.String(element); });
  return kRdbOfRedis5;
}

uint16_t WriteZSet(const ZSet& zset, RdbWriter& out) {
  out.ValueType(RdbType::kZSet);
  out.Length(zset.size());
  zset.ForEach([&](ScoredMember scored) {
    out.String(scored.member);
    out.Int64(std::bit_cast<int64_t>(scored.score));
  });
  return kRdbOfRedis5;
}

int64_t EarliestExpiry(const Hash& hash) {
  int64_t earliest = kNever;
  if (hash.NextPartExpiry() == kNever) return earliest;
  for (const Member field : hash.fields()) earliest = std::min(earliest, hash.ExpiryOf(field.key));
  return earliest;
}

uint16_t WriteValkeyHash(const Hash& hash, RdbWriter& out) {
  out.ValueType(RdbType::kValkeyHashWithExpiry);
  out.Length(hash.size());
  for (const Member field : hash.fields()) {
    const int64_t expiry = hash.ExpiryOf(field.key);
    out.String(field.key);
    out.String(field.value);
    out.Int64(expiry == kNever ? -1 : expiry);
  }
  return kRdbOfValkey9;
}

uint16_t WriteHash(const Hash& hash, RdbWriter& out, uint16_t target) {
  const int64_t earliest = EarliestExpiry(hash);
  const bool expires = earliest != kNever && target >= kRdbOfRedis74;
  if (expires && target == kRdbOfValkey9) return WriteValkeyHash(hash, out);
  out.ValueType(expires ? RdbType::kHashWithExpiry : RdbType::kHash);
  if (expires) out.Int64(earliest);
  out.Length(hash.size());
  for (const Member field : hash.fields()) {
    if (expires) {
      const int64_t expiry = hash.ExpiryOf(field.key);
      out.Length(expiry == kNever ? 0 : expiry - earliest + 1);
    }
    out.String(field.key);
    out.String(field.value);
  }
  return expires ? kRdbOfRedis74 : kRdbOfRedis5;
}

}  // namespace

uint16_t WriteRdbString(std::string_view string, RdbWriter& out) {
  out.ValueType(RdbType::kString);
  out.String(string);
  return kRdbOfRedis5;
}

Result<uint16_t> WriteRdbObject(const Object& object, RdbWriter& out, uint16_t target) {
  switch (object.type()) {
    case Type::kString:
      return WriteRdbString(static_cast<const LongString&>(object).view(), out);
    case Type::kList:
      return WriteStrings(RdbType::kList, static_cast<const List&>(object), out);
    case Type::kSet:
      return WriteStrings(RdbType::kSet, static_cast<const Set&>(object), out);
    case Type::kZSet:
      return WriteZSet(static_cast<const ZSet&>(object), out);
    case Type::kHash:
      return WriteHash(static_cast<const Hash&>(object), out, target);
    case Type::kStream:
      return WriteRdbStream(static_cast<const Stream&>(object), out, target);
    default:
      return Error(fmt::format("a value of type {} has no RDB form", TypeName(object.type())));
  }
}

std::string_view LostInRdb(const Object& object, uint16_t target) {
  if (object.type() == Type::kStream) {
    return LostInRdbStream(static_cast<const Stream&>(object), target);
  }
  const bool lost = object.type() == Type::kHash && target < kRdbOfRedis74 &&
                    EarliestExpiry(static_cast<const Hash&>(object)) != kNever;
  return lost ? "the expiry of hash fields" : "";
}

}  // namespace holdfast
