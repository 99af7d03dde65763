#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "storage/types/parts/member_map.h"
#include "storage/types/parts/packed_items.h"

namespace holdfast {

// Fields with values, and perhaps with times at which they expire. Up to MemberMap::kMaxInOrder
// fields keep the order of insertion. Threads: see Object.
class Hash final : public PackingObject {
 public:
  static constexpr Type kType = Type::kHash;

  Hash();
  Hash(const Hash& other);
  ~Hash() override;

  const MemberMap& fields() const { return fields_; }
  std::optional<std::string_view> Find(std::string_view field) const { return fields_.Find(field); }
  // Unix milliseconds, or kNever, as for a missing field.
  int64_t ExpiryOf(std::string_view field) const {
    return expiries_ == nullptr ? kNever : FindExpiry(field);
  }
  // Whether Redis would still have it in a listpack, which HSCAN returns whole.
  bool small() const { return fields_.mark() != kHashtable; }

  // Returns whether the field is new. It no longer expires. The arguments are not from this hash.
  bool Set(std::string_view field, std::string_view value);
  // The same, but the field keeps its expiry.
  bool Update(std::string_view field, std::string_view value);
  bool Erase(std::string_view field);
  // The field exists. kNever takes its expiry away.
  void SetExpiry(std::string_view field, int64_t expiry);

  Type type() const override { return kType; }
  std::string_view encoding() const override;
  size_t size() const override { return fields_.size(); }
  size_t MemoryUsage() const override;
  std::unique_ptr<Object> Share() const override;
  bool FreeSome() override;
  void Vacate(const PageSet& pages, Portion portion) override;
  std::unique_ptr<Object> Repacked() override;
  bool PrefetchStep(int step) const override;
  uint64_t Serialize(uint64_t cursor, Journal& out) const override;
  bool Apply(uint8_t op, FieldReader& in) override;
  int64_t NextPartExpiry() const override;
  size_t ExpireParts(int64_t now_ms, size_t limit) override;

 private:
  struct Expiries;
  // What Redis would hold it in, kept as the mark of `fields_`. It only ever rises.
  enum Encoding : uint8_t { kListpack, kListpackWithExpiry, kHashtable };

  int64_t FindExpiry(std::string_view field) const;
  void ForgetExpiry(std::string_view field);
  bool Put(std::string_view field, std::string_view value);

  std::unique_ptr<Expiries> expiries_;  // Null unless some field expires.
  MemberMap fields_;
};

}  // namespace holdfast
