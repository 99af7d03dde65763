#include "storage/keyspace/entry.h"

#include <algorithm>
#include <new>

#include "base/allocation.h"
#include "base/page_set.h"
#include "base/result.h"
#include "storage/types/long_string.h"

namespace holdfast {

Entry* Entry::MakeString(std::string_view key, std::string_view value, int64_t expiry,
                         BlockPool* pool) {
  static_assert(sizeof(Entry) + sizeof expiry + kMaxShortKey + kMaxShortValue <=
                BlockPool::kMaxBytes);
  INVARIANT(key.size() <= UINT32_MAX && value.size() <= kMaxInlineString);
  const bool has_expiry = expiry != kNever;
  const size_t bytes = sizeof(Entry) + (has_expiry ? sizeof expiry : 0) + key.size() + value.size();
  const bool is_short =
      pool != nullptr && key.size() <= kMaxShortKey && value.size() <= kMaxShortValue;
  const auto key_size = static_cast<uint32_t>(key.size());
  const BlockPool::Block block =
      is_short ? pool->Allocate(bytes)
               : BlockPool::Block{::operator new(bytes + sizeof key_size), kWide};
  auto* entry = new (block.address) Entry;
  entry->has_expiry_ = has_expiry;
  entry->page_ = block.page;
  entry->sizes_ = is_short ? (value.size() << kShortKeyBits) | key.size() : value.size();
  if (!is_short) std::memcpy(const_cast<char*>(entry->AfterExpiry()), &key_size, sizeof key_size);
  key.copy(const_cast<char*>(entry->KeyBytes()), key.size());
  entry->Fill(value, expiry);
  return entry;
}

void Entry::Fill(std::string_view value, int64_t expiry) {
  if (has_expiry_) std::memcpy(const_cast<char*>(Tail()), &expiry, sizeof expiry);
  if (!value.empty()) std::memmove(InlineBytes(), value.data(), value.size());
}

Entry* Entry::MakeHolder(std::string_view key, std::unique_ptr<Object> object, int64_t expiry,
                         BlockPool* pool) {
  if (std::unique_ptr<Object> moved = object->Repacked()) object = std::move(moved);
  const Type type = object->type();
  const Object* owned = object.release();
  Entry* entry =
      MakeString(key, {reinterpret_cast<const char*>(&owned), sizeof(void*)}, expiry, pool);
  entry->type_ = static_cast<uint32_t>(type);
  entry->form_ = kObjectPointer;
  INVARIANT(entry->type() == type);
  return entry;
}

void Entry::Free() { wide() ? ::operator delete(this) : BlockPool::Free(block()); }

std::unique_ptr<Object> Entry::Destroy(Entry* entry) {
  std::unique_ptr<Object> object(entry->object());
  entry->Free();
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
  const size_t bytes = ValueBytes() + value_size() - reinterpret_cast<const char*>(this);
  const size_t own = wide() ? AllocatedSize(bytes) : BlockPool::SizeFor(bytes);
  return has_object() ? own + object()->MemoryUsage() : own;
}

int64_t Entry::NextExpiry() const {
  return has_object() ? std::min(expiry(), object()->NextPartExpiry()) : expiry();
}

bool Entry::ReplaceInPlace(std::string_view value, int64_t expiry) {
  if (form_ != kString || has_expiry_ != (expiry != kNever) || value.size() != value_size()) {
    return false;
  }
  Fill(value, expiry);
  return true;
}

Entry* Entry::MoveWith(int64_t expiry) {
  BlockPool* pool = wide() ? nullptr : &BlockPool::OwnerOf(block());
  Entry* moved = MakeString(key(), {ValueBytes(), value_size()}, expiry, pool);
  moved->CopyUsage(*this);
  moved->type_ = type_;
  moved->form_ = form_;
  moved->mark_ = mark_;
  Free();
  return moved;
}

Entry* Entry::WithExpiry(int64_t expiry) {
  if (has_expiry_ != (expiry != kNever)) return MoveWith(expiry);
  if (has_expiry_) std::memcpy(const_cast<char*>(Tail()), &expiry, sizeof expiry);
  return this;
}

bool Entry::ShouldMove(const PageSet& pages) {
  return (!wide() && BlockPool::ShouldMove(block())) || pages.Has(this);
}

Entry* Entry::Vacate(const PageSet& pages) {
  // Copying a bigger value would keep other clients waiting, and few of those can hold on to pages.
  constexpr size_t kMaxCopiedBytes = size_t{4} << 20;
  if (const Object* held = object();
      held != nullptr && pages.Has(held) && held->MemoryUsage() <= kMaxCopiedBytes) {
    std::unique_ptr<Object> packed = ReplaceObject(held->Share())->Repacked();
    if (packed != nullptr) ReplaceObject(std::move(packed));
  }
  return ShouldMove(pages) ? MoveWith(expiry()) : this;
}

}  // namespace holdfast
