#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>

#include "base/allocation.h"
#include "storage/types/parts/packed_items.h"

namespace holdfast {

// Owns nothing, PackedItems or a Big, in the size of one pointer. It may not be moved from while
// its items are embedded. One thread at a time.
template <typename Big>
class PackedOr {
 public:
  PackedOr() = default;
  explicit PackedOr(PackedItems::Owner items) : ref_(items.release(), kPacked) {}
  explicit PackedOr(std::unique_ptr<Big> big) : ref_(big.release(), kBig) {}
  PackedOr(const PackedOr& other)
      : PackedOr(other.big() != nullptr ? PackedOr(std::make_unique<Big>(*other.big()))
                                        : PackedOr(PackedItems::Copy(other.packed()))) {}
  PackedOr(PackedOr&& other) noexcept : ref_(std::exchange(other.ref_, {})) {
    INVARIANT(!ref_.embedded());
  }
  PackedOr& operator=(PackedOr other) noexcept {
    std::swap(ref_, other.ref_);
    return *this;
  }
  ~PackedOr() {
    delete big();
    if (packed() != nullptr) PackedItems::Free()(As<PackedItems>());
  }

  // Each is null unless that is what it owns.
  const PackedItems* packed() const { return is_big() ? nullptr : As<PackedItems>(); }
  const Big* big() const { return is_big() ? As<Big>() : nullptr; }
  Big* big() { return is_big() ? As<Big>() : nullptr; }

  size_t size() const { return is_big() ? big()->size() : ref_.null() ? 0 : packed()->size(); }
  size_t MemoryUsage() const {
    if (is_big()) return AllocatedSize(sizeof(Big)) + big()->MemoryUsage();
    return ref_.null() ? 0 : packed()->MemoryUsage();
  }

  // As PackedItems::Splice. There is no Big.
  void Splice(PackedItems::Place at, size_t erased, std::initializer_list<ItemParts> added) {
    PackedItems::Owner items(As<PackedItems>());
    PackedItems::Splice(items, at, erased, added);
    ref_.Set(items.release(), kPacked);
  }
  // For PackingObject::Repack.
  void Take(PackedOr& from, std::span<char> room) {
    *this = std::move(from);
    if (packed() != nullptr) PackedItems::Embed(ref_, room);
  }

 private:
  enum Tag : uint8_t { kPacked, kBig };

  bool is_big() const { return ref_.tag() == kBig; }
  template <typename T>
  T* As() const {
    return static_cast<T*>(ref_.get());
  }

  BlockRef ref_;
};

}  // namespace holdfast
