#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text/number.h"
#include "storage/rdb/packed.h"
#include "storage/rdb/stream_value.h"
#include "storage/rdb/value.h"
#include "storage/types/hash.h"
#include "storage/types/list.h"
#include "storage/types/set.h"
#include "storage/types/zset.h"

namespace holdfast {
namespace {

// The latest time at which Redis lets a hash field expire.
constexpr int64_t kLatestFieldExpiry = (int64_t{1} << 48) - 1;

Result<double> ScoreFrom(std::string_view text) {
  if (const auto score = ParseDouble(text)) return *score;
  return Error("a score is not a number");
}

// Each Add function reads one element of a collection, from an RdbReader or a PackedReader.
class ValueReader {
 public:
  ValueReader(RdbReader& in, uint64_t max_element) : in_(in), max_element_(max_element) {}

  Result<std::unique_ptr<Object>> ReadObject(RdbType type, uint16_t version);

  template <typename From>
  Result<std::string_view> Element(From& from, std::string& room) const {
    TRY(const std::string_view element, from.String(room));
    if (element.size() > max_element_) return Error("a string is longer than proto-max-bulk-len");
    return element;
  }

 private:
  using Self = ValueReader;

  // A count, and that many elements.
  template <typename T>
  Result<std::unique_ptr<Object>> Counted(Status (Self::*add)(T&, RdbReader&)) {
    auto object = std::make_unique<T>();
    TRY(const uint64_t count, in_.Length());
    for (uint64_t i = 0; i < count; ++i) TRY((this->*add)(*object, in_));
    return object;
  }

  // One string with the elements packed in it.
  template <typename T>
  Status Unpack(Packing packing, T& object, Status (Self::*add)(T&, PackedReader&)) {
    TRY(const std::string bytes, in_.String());
    TRY(PackedReader elements, PackedReader::Open(packing, bytes));
    while (!elements.AtEnd()) TRY((this->*add)(object, elements));
    return Ok();
  }

  template <typename T>
  Result<std::unique_ptr<Object>> Packed(Packing packing, Status (Self::*add)(T&, PackedReader&)) {
    auto object = std::make_unique<T>();
    TRY(Unpack(packing, *object, add));
    return object;
  }

  template <typename From>
  Status AddToList(List& list, From& from) {
    TRY(const std::string_view element, Element(from, first_));
    list.Push(ListEnd::kBack, element);
    return Ok();
  }

  Status AddZiplistNode(List& list, RdbReader& /*from*/) {
    return Unpack(Packing::kZiplist, list, &Self::AddToList<PackedReader>);
  }

  Status AddListpackNode(List& list, RdbReader& from) {
    constexpr uint64_t kOneElement = 1;
    constexpr uint64_t kListpack = 2;
    TRY(const uint64_t container, from.Length());
    if (container == kOneElement) return AddToList(list, from);
    if (container != kListpack) return Error("a list has a node of an unknown kind");
    return Unpack(Packing::kListpack, list, &Self::AddToList<PackedReader>);
  }

  template <typename From>
  Status AddToSet(Set& set, From& from) {
    TRY(const std::string_view member, Element(from, first_));
    return set.Add(member) ? Ok() : Error("a set repeats a member");
  }

  static Status AddScored(ZSet& zset, std::string_view member, double score) {
    if (std::isnan(score)) return Error("a score is not a number");
    return zset.Set(member, score) ? Ok() : Error("a sorted set repeats a member");
  }

  Status AddWithBinaryScore(ZSet& zset, RdbReader& from) {
    TRY(const std::string_view member, Element(from, first_));
    TRY(const int64_t bits, from.Int64());
    return AddScored(zset, member, std::bit_cast<double>(bits));
  }

  // The three highest sizes stand for NaN and the infinities.
  Status AddWithTextScore(ZSet& zset, RdbReader& from) {
    TRY(const std::string_view member, Element(from, first_));
    TRY(const uint8_t size, from.Byte());
    if (size == 253) return AddScored(zset, member, NAN);
    if (size > 253) return AddScored(zset, member, size == 254 ? INFINITY : -INFINITY);
    TRY(const std::string text, from.Bytes(size));
    TRY(const double score, ScoreFrom(text));
    return AddScored(zset, member, score);
  }

  Status AddWithPackedScore(ZSet& zset, PackedReader& from) {
    TRY(const std::string_view member, Element(from, first_));
    TRY(const std::string_view text, from.String(second_));
    TRY(const double score, ScoreFrom(text));
    return AddScored(zset, member, score);
  }

  // Returns the field's name.
  template <typename From>
  Result<std::string_view> ReadField(Hash& hash, From& from) {
    TRY(const std::string_view field, Element(from, first_));
    TRY(const std::string_view value, Element(from, second_));
    if (!hash.Set(field, value)) return Error("a hash repeats a field");
    return field;
  }

  template <typename From>
  Status AddField(Hash& hash, From& from) {
    return ReadField(hash, from).status();
  }

  static Status Expire(Hash& hash, std::string_view field, int64_t expiry) {
    if (expiry < 0) return Error("a hash field has a negative expiry");
    hash.SetExpiry(field, std::min(expiry, kLatestFieldExpiry));
    return Ok();
  }

  // The expiry comes first, counted from one before the hash's earliest, if the type has that.
  Status AddFieldWithOffset(Hash& hash, RdbReader& from) {
    TRY(const uint64_t offset, from.Length());
    TRY(const std::string_view field, ReadField(hash, from));
    if (offset == 0) return Ok();
    int64_t expiry = 0;
    if (__builtin_add_overflow(earliest_expiry_, offset - 1, &expiry)) {
      return Error("a hash field's expiry is out of range");
    }
    return Expire(hash, field, expiry);
  }

  Status AddPackedFieldWithExpiry(Hash& hash, PackedReader& from) {
    TRY(const std::string_view field, ReadField(hash, from));
    TRY(const int64_t expiry, from.Integer());
    return expiry == 0 ? Ok() : Expire(hash, field, expiry);
  }

  Status AddValkeyField(Hash& hash, RdbReader& from) {
    TRY(const std::string_view field, ReadField(hash, from));
    TRY(const int64_t expiry, from.Int64());
    return expiry == -1 ? Ok() : Expire(hash, field, expiry);
  }

  RdbReader& in_;
  uint64_t max_element_;
  int64_t earliest_expiry_ = 1;
  // Room for the strings of one element.
  std::string first_;
  std::string second_;
};

Result<std::unique_ptr<Object>> ValueReader::ReadObject(RdbType type, uint16_t version) {
  if (IsRdbStream(type)) return ReadRdbStream(type, max_element_, in_);
  if (type == RdbType::kHashWithExpiry || type == RdbType::kHashListpackWithExpiry) {
    TRY(earliest_expiry_, in_.Int64());
  }
  switch (type) {
    case RdbType::kList:
      return Counted(&Self::AddToList<RdbReader>);
    case RdbType::kListZiplist:
      return Packed(Packing::kZiplist, &Self::AddToList<PackedReader>);
    case RdbType::kListOfZiplists:
      return Counted(&Self::AddZiplistNode);
    case RdbType::kListOfListpacks:
      return Counted(&Self::AddListpackNode);
    case RdbType::kSet:
      return Counted(&Self::AddToSet<RdbReader>);
    case RdbType::kSetIntset:
      return Packed(Packing::kIntset, &Self::AddToSet<PackedReader>);
    case RdbType::kSetListpack:
      return Packed(Packing::kListpack, &Self::AddToSet<PackedReader>);
    case RdbType::kZSet:
      return Counted(&Self::AddWithBinaryScore);
    case RdbType::kZSetWithTextScores:
      return Counted(&Self::AddWithTextScore);
    case RdbType::kZSetZiplist:
      return Packed(Packing::kZiplist, &Self::AddWithPackedScore);
    case RdbType::kZSetListpack:
      return Packed(Packing::kListpack, &Self::AddWithPackedScore);
    case RdbType::kHash:
      return Counted(&Self::AddField<RdbReader>);
    case RdbType::kHashZipmap:
      return Packed(Packing::kZipmap, &Self::AddField<PackedReader>);
    case RdbType::kHashZiplist:
      return Packed(Packing::kZiplist, &Self::AddField<PackedReader>);
    case RdbType::kHashListpack:
      return Packed(Packing::kListpack, &Self::AddField<PackedReader>);
    case RdbType::kHashWithExpiry:
      return Counted(&Self::AddFieldWithOffset);
    case RdbType::kHashListpackWithExpiry:
    case RdbType::kEarlyHashListpackWithExpiry:
      return Packed(Packing::kListpack, &Self::AddPackedFieldWithExpiry);
    case RdbType::kEarlyHashWithExpiry:
      return Counted(version == kRdbOfValkey9 ? &Self::AddValkeyField : &Self::AddFieldWithOffset);
    default:
      break;
  }
  return Error(fmt::format("RDB type {} is not supported", static_cast<int>(type)));
}

}  // namespace

Result<RdbValue> ReadRdbValue(RdbType type, uint16_t version, uint64_t max_element, RdbReader& in) {
  ValueReader reader(in, max_element);
  RdbValue value;
  if (type == RdbType::kString) {
    TRY(reader.Element(in, value.string));
    return value;
  }
  TRY(value.object, reader.ReadObject(type, version));
  if (value.object->Vanishes()) return Error(ErrorCode::kEmptyCollection, "a collection is empty");
  return value;
}

}  // namespace holdfast
