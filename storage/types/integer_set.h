#pragma once

#include <cstdint>
#include <span>

#include "storage/types/parts/block_ref.h"

namespace holdfast {

// A few integers in rising order, each as wide as the widest needs. It is one word, and as the last
// member of a PackingObject it keeps them in that object's room. One thread at a time.
class IntegerSet {
 public:
  // Redis's default for set-max-intset-entries.
  static constexpr size_t kMaxSize = 512;

  IntegerSet() = default;
  // At most kMaxSize of them.
  explicit IntegerSet(std::span<const int64_t> rising);
  IntegerSet(const IntegerSet& other) { Rebuild(other, other.size(), other.width()); }
  IntegerSet& operator=(const IntegerSet&) = delete;
  ~IntegerSet() { Free(ref_); }

  size_t size() const { return ref_.tag() >> kWidthBits; }
  // What the integers need.
  size_t bytes() const { return size() * width(); }
  // Beyond the object and its room.
  size_t MemoryUsage() const;
  int64_t At(size_t index) const;
  bool Contains(int64_t value) const { return Holds(LowerBound(value), value); }

  // Returns whether the value is new. If so, size() was under kMaxSize. `room` is the object's.
  bool Insert(int64_t value, size_t room);
  bool Erase(int64_t value);

  // Whether they lie in the object's room, and that is not far too big.
  bool Suits(size_t room) const;
  // For PackingObject::WithRoomFor. It is empty, and becomes a copy.
  void Embed(const IntegerSet& from, std::span<char> room);

 private:
  // The tag is the size, and below that the width.
  static constexpr int kWidthBits = 4;

  static unsigned Tag(size_t size, size_t width) { return (size << kWidthBits) | width; }
  static void Free(const BlockRef& ref);
  size_t width() const { return ref_.tag() % (1U << kWidthBits); }
  char* data() const { return static_cast<char*>(ref_.get()); }
  size_t LowerBound(int64_t value) const;
  bool Holds(size_t index, int64_t value) const { return index < size() && At(index) == value; }
  void Rebuild(const IntegerSet& from, size_t capacity, size_t width);

  // Unless it is embedded, the block has at least the size class of bytes().
  BlockRef ref_;
};

}  // namespace holdfast
