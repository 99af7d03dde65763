#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <new>
#include <span>
#include <string_view>

#include "base/allocation.h"
#include "storage/types/parts/block_ref.h"
#include "storage/types/parts/items.h"
#include "storage/types/parts/object.h"

namespace holdfast {

// A few short byte strings in one block, which is never empty and never shared:
//
//   header | the size of each item, in one byte | the items
//
// The block is an allocation of its own, or is embedded in the room of a PackingObject. Finding an
// item and changing one take linear time. One thread at a time.
class PackedItems {
 public:
  static constexpr size_t kMaxItemBytes = UINT8_MAX;
  // The most that bytes() may reach.
  static constexpr size_t kMaxBytes = size_t{32} << 10;

  struct Free {
    void operator()(PackedItems* items) const {
      if (!items->embedded()) ::operator delete(items);
    }
  };
  // Null stands for no items.
  using Owner = std::unique_ptr<PackedItems, Free>;

  // Of an item, or of the end. It is good until the next change before it.
  struct Place {
    uint32_t index = 0;
    uint32_t offset = 0;  // The bytes of the items before it.
  };

  // Replaces `erased` items from `at` on with others, which do not point into the block.
  static void Splice(Owner& items, Place at, size_t erased, std::initializer_list<ItemParts> added);
  static bool IsWorthShrinking(size_t bytes, size_t capacity) { return 2 * bytes + 64 < capacity; }
  static Owner Copy(const PackedItems* items);
  // Moves the items that `ref` owns into it and the `room` behind it, which is enough.
  static void Embed(BlockRef& ref, std::span<char> room);

  size_t size() const { return size_; }
  // What the block needs.
  size_t bytes() const { return bytes_; }
  bool embedded() const { return embedded_ != 0; }
  size_t MemoryUsage() const { return embedded() ? 0 : AllocatedSize(capacity_); }

  // `index` is at most size().
  Place PlaceOf(size_t index) const;
  Place After(Place at) const { return {at.index + 1, at.offset + Sizes()[at.index]}; }
  std::string_view At(Place at) const { return {Items() + at.offset, Sizes()[at.index]}; }
  // The first of every `kStride` items for which `wanted(item)` holds, or else the end.
  template <size_t kStride = 1, typename Wanted>
  Place Find(Wanted wanted) const;
  // As Sequence::ForEach.
  template <typename Visit>
  void ForEach(IndexRange range, Direction direction, Visit visit) const;

 private:
  PackedItems(size_t capacity, bool embedded)
      : capacity_(static_cast<uint16_t>(capacity)), embedded_(embedded) {}
  static Owner Allocate(size_t bytes);
  void Assign(const PackedItems& other);

  const uint8_t* Sizes() const { return reinterpret_cast<const uint8_t*>(this + 1); }
  const char* Items() const { return reinterpret_cast<const char*>(Sizes() + size_); }
  char* Contents() { return reinterpret_cast<char*>(this + 1); }

  uint16_t capacity_;
  uint16_t bytes_ = sizeof(PackedItems);
  uint16_t size_ : 15 = 0;
  uint16_t embedded_ : 1;
};

// A collection that keeps its elements, while they are few, in its own allocation. Its last member
// has the BlockRef to them.
class PackingObject : public Object {
 protected:
  // Does the work of Repacked for a T that has these `items`, or none. `move(to, room)` gives a
  // new, empty T the value, and embeds the items in that room.
  template <typename T, typename Move>
  std::unique_ptr<Object> Repack(const PackedItems* items, Move move) {
    if (items != nullptr ? items->embedded() : room() == 0 || size() == 0) return nullptr;
    return WithRoomFor<T>(items == nullptr ? 0 : items->bytes(), move);
  }
  // The same without a question, for an embedded block of `bytes`.
  template <typename T, typename Move>
  static std::unique_ptr<Object> WithRoomFor(size_t bytes, Move move) {
    const size_t spare = bytes <= BlockRef::kOwnBytes
                             ? 0
                             : SizeClass(sizeof(T) + bytes - BlockRef::kOwnBytes) - sizeof(T);
    std::unique_ptr<T> to(::new (::operator new(sizeof(T) + spare)) T);
    to->set_room(static_cast<uint16_t>(spare));
    move(*to, std::span(reinterpret_cast<char*>(to.get() + 1), spare));
    return to;
  }
};

template <size_t kStride, typename Wanted>
PackedItems::Place PackedItems::Find(Wanted wanted) const {
  Place at;
  while (at.index < size_ && !wanted(At(at))) {
    for (size_t step = 0; step < kStride; ++step) at = After(at);
  }
  return at;
}

template <typename Visit>
void PackedItems::ForEach(IndexRange range, Direction direction, Visit visit) const {
  if (direction == Direction::kForward) {
    const char* item = Items() + PlaceOf(range.first).offset;
    for (size_t index = range.first; index < range.end(); ++index) {
      const size_t size = Sizes()[index];
      if (!VisitItem(visit, {item, size})) return;
      item += size;
    }
    return;
  }
  const char* item = Items() + PlaceOf(range.end()).offset;
  for (size_t index = range.end(); index > range.first;) {
    const size_t size = Sizes()[--index];
    item -= size;
    if (!VisitItem(visit, {item, size})) return;
  }
}

}  // namespace holdfast
