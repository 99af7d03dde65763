#include "storage/types/hash.h"

#include <string>
#include <utility>

#include "base/allocation.h"
#include "base/hash.h"
#include "base/page_set.h"
#include "storage/types/parts/ordered_map.h"

namespace holdfast {
namespace {

// The numbers are stored.
enum class HashOp : uint8_t {
  kSet = 1,        // field, value
  kUpdate = 2,     // field, value
  kErase = 3,      // field
  kSetExpiry = 4,  // field, time
};

// Redis's default for hash-max-listpack-value.
constexpr size_t kMaxSmallBytes = 64;

int64_t TimeIn(std::string_view bytes) { return FieldReader(bytes).Fixed<int64_t>(); }

}  // namespace

struct Hash::Expiries {
  MemberMap by_field;
  // A time and a field's hash, which leads back to the field without another copy of its name.
  OrderedMap<std::pair<int64_t, uint64_t>> by_time;
};

static_assert(sizeof(Hash) <= 32, "Most hashes are small, so each byte here counts.");

Hash::Hash() = default;
Hash::~Hash() = default;

Hash::Hash(const Hash& other)
    : PackingObject(other),
      expiries_(other.expiries_ ? std::make_unique<Expiries>(*other.expiries_) : nullptr),
      fields_(other.fields_) {}

int64_t Hash::FindExpiry(std::string_view field) const {
  const auto bytes = expiries_->by_field.Find(field);
  return bytes ? TimeIn(*bytes) : kNever;
}

void Hash::ForgetExpiry(std::string_view field) {
  const int64_t expiry = ExpiryOf(field);
  if (expiry == kNever) return;
  expiries_->by_time.EraseAt(std::pair(expiry, HashBytes(field)));
  expiries_->by_field.Erase(field);
  if (expiries_->by_field.empty()) expiries_.reset();
}

bool Hash::Put(std::string_view field, std::string_view value) {
  const bool added = fields_.Set(field, value);
  if (field.size() > kMaxSmallBytes || value.size() > kMaxSmallBytes ||
      size() > MemberMap::kMaxInOrder) {
    fields_.set_mark(kHashtable);
  }
  return added;
}

bool Hash::Set(std::string_view field, std::string_view value) {
  Record(HashOp::kSet, field, value);
  ForgetExpiry(field);
  return Put(field, value);
}

bool Hash::Update(std::string_view field, std::string_view value) {
  Record(HashOp::kUpdate, field, value);
  return Put(field, value);
}

bool Hash::Erase(std::string_view field) {
  if (!fields_.Erase(field)) return false;
  Record(HashOp::kErase, field);
  ForgetExpiry(field);
  return true;
}

void Hash::SetExpiry(std::string_view field, int64_t expiry) {
  Record(HashOp::kSetExpiry, field, expiry);
  ForgetExpiry(field);
  if (expiry == kNever) return;
  if (expiries_ == nullptr) expiries_ = std::make_unique<Expiries>();
  expiries_->by_field.Set(field, {reinterpret_cast<const char*>(&expiry), sizeof expiry});
  expiries_->by_time.Insert({expiry, HashBytes(field)});
  if (small()) fields_.set_mark(kListpackWithExpiry);
}

int64_t Hash::NextPartExpiry() const {
  return expiries_ == nullptr ? kNever : expiries_->by_time.front().key.first;
}

size_t Hash::ExpireParts(int64_t now_ms, size_t limit) {
  size_t removed = 0;
  std::string field;
  for (; removed < limit && expiries_ != nullptr && NextPartExpiry() <= now_ms; ++removed) {
    const std::pair<int64_t, uint64_t> due = expiries_->by_time.front().key;
    expiries_->by_field.VisitNear(due.second, [&](Member member) {
      if (TimeIn(member.value) == due.first && HashBytes(member.key) == due.second) {
        field = member.key;
      }
    });
    Erase(field);
  }
  return removed;
}

std::string_view Hash::encoding() const {
  if (!small()) return "hashtable";
  return fields_.mark() == kListpackWithExpiry ? "listpackex" : "listpack";
}

size_t Hash::MemoryUsage() const {
  const size_t plain = AllocatedSize(sizeof(*this) + room()) + fields_.MemoryUsage();
  if (expiries_ == nullptr) return plain;
  return plain + AllocatedSize(sizeof(Expiries)) + expiries_->by_field.MemoryUsage() +
         expiries_->by_time.MemoryUsage();
}

std::unique_ptr<Object> Hash::Share() const { return std::make_unique<Hash>(*this); }

bool Hash::FreeSome() {
  return fields_.FreeSome() && (expiries_ == nullptr ||
                                (expiries_->by_field.FreeSome() && expiries_->by_time.FreeSome()));
}

void Hash::Vacate(const PageSet& pages, Portion portion) {
  fields_.Vacate(pages, portion);
  if (expiries_ == nullptr) return;
  if (pages.Has(expiries_.get())) expiries_ = std::make_unique<Expiries>(std::move(*expiries_));
  expiries_->by_field.Vacate(pages, portion);
  expiries_->by_time.Vacate(pages, portion);
}

std::unique_ptr<Object> Hash::Repacked() {
  return Repack<Hash>(fields_.packed(), [this](Hash& to, auto room) {
    to.fields_.Take(fields_, room);
    to.expiries_ = std::move(expiries_);
  });
}

bool Hash::PrefetchStep(int /*step*/) const { return fields_.Prefetch(), false; }

uint64_t Hash::Serialize(uint64_t cursor, Journal& out) const {
  if (fields_.empty()) out.Record(HashOp::kErase, std::string_view());
  return fields_.VisitSlice(cursor, [&](Member member) {
    out.Record(HashOp::kSet, member.key, member.value);
    const int64_t expiry = ExpiryOf(member.key);
    if (expiry != kNever) out.Record(HashOp::kSetExpiry, member.key, expiry);
  });
}

bool Hash::Apply(uint8_t op, FieldReader& in) {
  const std::string_view field = in.Bytes();
  switch (static_cast<HashOp>(op)) {
    case HashOp::kSet:
      if (const std::string_view value = in.Bytes(); in.ok()) Set(field, value);
      return in.ok();
    case HashOp::kUpdate:
      if (const std::string_view value = in.Bytes(); in.ok()) Update(field, value);
      return in.ok();
    case HashOp::kErase:
      if (in.ok()) Erase(field);
      return in.ok();
    case HashOp::kSetExpiry: {
      const int64_t expiry = in.Signed();
      if (!in.ok() || !fields_.Contains(field)) return false;
      SetExpiry(field, expiry);
      return true;
    }
  }
  return false;
}

}  // namespace holdfast
