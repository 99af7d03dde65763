#include "storage/types/parts/packed_items.h"

#include <cstring>
#include <numeric>
#include <utility>

#include "base/result.h"

namespace holdfast {
namespace {

void Move(char* to, const char* from, size_t size) {
  if (to != from && size != 0) std::memmove(to, from, size);
}

}  // namespace

PackedItems::Owner PackedItems::Allocate(size_t bytes) {
  INVARIANT(bytes <= kMaxBytes);
  const size_t capacity = SizeClass(bytes);
  return Owner(new (::operator new(capacity)) PackedItems(capacity, false));
}

void PackedItems::Assign(const PackedItems& other) {
  bytes_ = other.bytes_;
  size_ = other.size_;
  std::memcpy(Contents(), other.Sizes(), bytes_ - sizeof(PackedItems));
}

PackedItems::Owner PackedItems::Copy(const PackedItems* items) {
  if (items == nullptr) return nullptr;
  Owner copy = Allocate(items->bytes());
  copy->Assign(*items);
  return copy;
}

void PackedItems::Embed(BlockRef& ref, std::span<char> room) {
  // So that a copy of the word still says that there is nothing to free.
  static_assert(sizeof(PackedItems) <= BlockRef::kOwnBytes);
  const Owner old(static_cast<PackedItems*>(ref.get()));
  const std::span<char> space = ref.SpaceWith(room);
  ref.Set(space.data(), ref.tag());
  (new (space.data()) PackedItems(space.size(), true))->Assign(*old);
}

PackedItems::Place PackedItems::PlaceOf(size_t index) const {
  INVARIANT(index <= size());
  const uint8_t* sizes = Sizes();
  const auto all = static_cast<uint32_t>(bytes_ - sizeof(PackedItems) - size_);
  return {static_cast<uint32_t>(index),
          index <= size() / 2 ? std::accumulate(sizes, sizes + index, 0U)
                              : all - std::accumulate(sizes + index, sizes + size_, 0U)};
}

// What stays is three runs of bytes: the earlier sizes, the later sizes with the earlier items, and
// the later items.
void PackedItems::Splice(Owner& items, Place at, size_t erased,
                         std::initializer_list<ItemParts> added) {
  size_t added_bytes = 0;
  for (const ItemParts& item : added) added_bytes += item.size();
  if (items == nullptr) items = Allocate(sizeof(PackedItems) + added.size() + added_bytes);
  const size_t size = items->size() - erased + added.size();
  if (size == 0) return items.reset();

  const uint8_t* erased_sizes = items->Sizes() + at.index;
  const size_t erased_bytes = std::accumulate(erased_sizes, erased_sizes + erased, size_t{0});
  const size_t bytes = items->bytes() + added.size() + added_bytes - erased - erased_bytes;
  const char* old_middle = items->Contents() + at.index + erased;
  const size_t middle_bytes = items->size() - at.index - erased + at.offset;
  const char* old_last = old_middle + middle_bytes + erased_bytes;
  const size_t last_bytes = items->Contents() + (items->bytes() - sizeof(PackedItems)) - old_last;

  Owner old;
  if (bytes > items->capacity_ || IsWorthShrinking(bytes, items->capacity_)) {
    old = std::exchange(items, Allocate(bytes));
    Move(items->Contents(), old->Contents(), at.index);
  }
  char* sizes = items->Contents() + at.index;
  char* middle = sizes + added.size();
  char* out = middle + middle_bytes;
  if (added.size() <= erased) Move(middle, old_middle, middle_bytes);
  Move(out + added_bytes, old_last, last_bytes);
  if (added.size() > erased) Move(middle, old_middle, middle_bytes);
  for (const ItemParts& item : added) {
    *sizes++ = static_cast<char>(item.size());
    item.CopyTo(out);
    out += item.size();
  }
  items->size_ = size;
  items->bytes_ = static_cast<uint16_t>(bytes);
}

}  // namespace holdfast
