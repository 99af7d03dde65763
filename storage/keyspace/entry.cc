#include "storage/keyspace/entry.h"

#include <algorithm>
#include <new>

#include "base/allocation.h"
#include "base/page_set.h"
#include "base/result.h"
#include "storage/types/long_string.h"

namespace holdfast {

Entry* Entry::Allocate(std::string_view key, std::string_view value, int64_t expiry) {
  INVARIANT(key.size() <= UINT32_MAX && value.size() <= kMaxInlineString);
  const bool has_expiry = expiry != kNever;
  auto* entry = new (::operator new(SizeFor(key.size(), value.size(), has_expiry))) Entry;
  entry->key_size_ = static_cast<uint32_t>(key.size());
  entry->has_expiry_ = has_expiry;
  key.copy(const_cast<char*>(entry->KeyBytes()), key.size());
  entry->Fill(value, expiry);
  return entry;
}

void Entry::Fill(std::string_view value, int64_t expiry) {
  if (has_expiry_) std::memcpy(const_cast<char*>(Tail()), &expiry, sizeof expiry);
  value_size_ = static_cast<uint16_t>(value.size());
  if (!value.empty()) std::memmove(InlineBytes(), value.data(), value.size());
}

Entry* Entry::MakeString(std::string_view key, std::string_view value, int64_t expiry) {
  return Allocate(key, value, expiry);
}

Entry* Entry::MakeHolder(std::string_view key, std::unique_ptr<Object> object, int64_t expiry) {
  if (std::unique_ptr<Object> moved = object->Repacked()) object = std::move(moved);
  const Type type = object->type();
  const Object* owned = object.release();
  Entry* entry = Allocate(key, {reinterpret_cast<const char*>(&owned), sizeof(void*)}, expiry);
  entry->type_ = static_cast<uint32_t>(type);
  entry->has_object_ = true;
  return entry;
}

std::unique_ptr<Object> Entry::Destroy(Entry* entry) {
  std::unique_ptr<Object> object(entry->object());
  ::operator delete(entry);
  return object;
}

Object* Entry::ReplaceObject(std::unique_ptr<Object> replacement) {
  delete object();
  Object* owned = replacement.release();
  std::memcpy(InlineBytes(), &owned, sizeof(void*));
  return owned;
}

std::string_view Entry::LongStringView() const {
  return static_cast<const LongString*>(object())->view();
}

size_t Entry::MemoryUsage() const {
  const size_t own = AllocatedSize(SizeFor(key_size_, value_size_, has_expiry_));
  return has_object_ ? own + object()->MemoryUsage() : own;
}

int64_t Entry::NextExpiry() const {
  return has_object_ ? std::min(expiry(), object()->NextPartExpiry()) : expiry();
}

bool Entry::ReplaceInPlace(std::string_view value, int64_t expiry) {
  if (has_object_ || has_expiry_ != (expiry != kNever) || value.size() != value_size_) return false;
  Fill(value, expiry);
  return true;
}

Entry* Entry::WithExpiry(int64_t expiry) {
  const std::string_view value(ValueBytes(), value_size_);
  if (has_expiry_ == (expiry != kNever)) {
    if (has_expiry_) std::memcpy(const_cast<char*>(Tail()), &expiry, sizeof expiry);
    return this;
  }
  Entry* moved = Allocate(key(), value, expiry);
  moved->CopyUsage(*this);
  moved->type_ = type_;
  moved->has_object_ = has_object_;
  moved->mark_ = mark_;
  ::operator delete(this);
  return moved;
}

Entry* Entry::Vacate(const PageSet& pages) {
  // Copying a bigger value would keep other clients waiting, and few of those can hold on to pages.
  constexpr size_t kMaxCopiedBytes = size_t{4} << 20;
  if (const Object* held = object();
      held != nullptr && pages.Has(held) && held->MemoryUsage() <= kMaxCopiedBytes) {
    std::unique_ptr<Object> packed = ReplaceObject(held->Share())->Repacked();
    if (packed != nullptr) ReplaceObject(std::move(packed));
  }
  return pages.Vacate(this, SizeFor(key_size_, value_size_, has_expiry_));
}

}  // namespace holdfast
