#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "storage/keyspace/block_pool.h"
#include "storage/types/parts/object.h"

namespace holdfast {

// A key, its expiry and its value in one allocation: a short string itself, or else a pointer to an
// Object. Commands see entries as const, and a pointer to one is good until that key is written.
//
// Layout: the header, the expiry if there is one, the key, the value. An entry with a short key and
// value lies in a BlockPool. Any other is *wide*: it has its key's size before the key.
class [[gnu::packed]] alignas(2) Entry {
 public:
  static constexpr size_t kMaxInlineString = 8192;

  // `value` is at most kMaxInlineString long. Only a thread that may use the pool may change or
  // destroy the entry.
  static Entry* MakeString(std::string_view key, std::string_view value, int64_t expiry,
                           BlockPool* pool = nullptr);
  static Entry* MakeHolder(std::string_view key, std::unique_ptr<Object> object, int64_t expiry,
                           BlockPool* pool = nullptr);
  // Frees the entry, and hands over its object if it has one.
  static std::unique_ptr<Object> Destroy(Entry* entry);

  std::string_view key() const { return {KeyBytes(), key_size()}; }
  Type type() const { return static_cast<Type>(type_); }
  // Unix milliseconds, or kNever.
  int64_t expiry() const { return has_expiry_ ? Load<int64_t>(Tail()) : kNever; }
  // The value of a string, short or long.
  std::string_view string() const {
    return has_object() ? LongStringView() : std::string_view(ValueBytes(), value_size());
  }
  // Null for a short string.
  const Object* object() const { return has_object() ? Load<Object*>(ValueBytes()) : nullptr; }
  // The entry and its value.
  size_t MemoryUsage() const;

  // The rest is for the keyspace.

  Object* object() { return has_object() ? Load<Object*>(ValueBytes()) : nullptr; }
  // Destroys its object, and holds another of the same type instead, which it returns.
  Object* ReplaceObject(std::unique_ptr<Object> replacement);
  // The first time at which the key or a part of it may expire.
  int64_t NextExpiry() const;
  // Overwrites a short string with another if that needs no other allocation.
  bool ReplaceInPlace(std::string_view value, int64_t expiry);
  char* InlineBytes() { return const_cast<char*>(ValueBytes()); }
  // Returns this entry, or the one that replaces it after freeing it.
  Entry* WithExpiry(int64_t expiry);
  // The same, after moving it and its object out of `pages`. Object::Vacate does the rest.
  Entry* Vacate(const PageSet& pages);
  // Whether that would move the entry itself.
  bool ShouldMove(const PageSet& pages);

  // What eviction knows of the key's use. See Usage.
  uint32_t usage() const { return usage_; }
  void set_usage(uint32_t usage) { usage_ = usage; }
  // The key has been used since its usage was last passed on. See Keyspace::Touch.
  bool unreported() const { return unreported_; }
  void set_unreported(bool unreported) { unreported_ = unreported; }
  void CopyUsage(const Entry& from) {
    usage_ = from.usage_;
    unreported_ = from.unreported_;
  }
  // Differs from the keyspace's mark while the running snapshot still has to save this entry.
  bool mark() const { return mark_; }
  void set_mark(bool mark) { mark_ = mark; }

 private:
  // What the value's bytes are. The field has room for two more.
  enum Form : uint8_t { kString, kObjectPointer };

  static constexpr unsigned kWide = BlockPool::kSlabPages;
  static constexpr int kShortKeyBits = 6;
  static constexpr size_t kMaxShortKey = (1U << kShortKeyBits) - 1;
  static constexpr size_t kMaxShortValue = UINT8_MAX;

  Entry() = default;
  // A copy, or with another expiry what would be one. It frees this entry.
  Entry* MoveWith(int64_t expiry);
  void Free();
  bool wide() const { return page_ == kWide; }
  BlockPool::Block block() { return {this, page_}; }
  bool has_object() const { return form_ == kObjectPointer; }
  size_t key_size() const { return wide() ? Load<uint32_t>(AfterExpiry()) : sizes_ & kMaxShortKey; }
  size_t value_size() const { return wide() ? sizes_ : sizes_ >> kShortKeyBits; }

  template <typename T>
  static T Load(const char* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    return value;
  }
  const char* Tail() const { return reinterpret_cast<const char*>(this) + sizeof(Entry); }
  const char* AfterExpiry() const { return Tail() + (has_expiry_ ? sizeof(int64_t) : 0); }
  const char* KeyBytes() const { return AfterExpiry() + (wide() ? sizeof(uint32_t) : 0); }
  const char* ValueBytes() const { return KeyBytes() + key_size(); }
  std::string_view LongStringView() const;
  void Fill(std::string_view value, int64_t expiry);

  uint32_t usage_ : 24 = 0;
  uint32_t type_ : 3 = 0;
  uint32_t form_ : 2 = kString;
  uint32_t has_expiry_ : 1 = 0;
  uint32_t mark_ : 1 = 0;
  uint32_t unreported_ : 1 = 0;
  uint16_t page_ : 2 = kWide;  // Of its Block.
  uint16_t sizes_ : 14 = 0;    // The value's, and unless it is wide the key's below that.
};

static_assert(sizeof(Entry) == 6);

}  // namespace holdfast
