#include "storage/types/integer_set.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "base/allocation.h"
#include "storage/types/parts/packed_items.h"

namespace holdfast {
namespace {

size_t WidthOf(int64_t value) {
  if (std::in_range<int16_t>(value)) return sizeof(int16_t);
  return std::in_range<int32_t>(value) ? sizeof(int32_t) : sizeof(int64_t);
}

template <typename T>
int64_t Load(const char* bytes, size_t index) {
  T value;
  std::memcpy(&value, bytes + index * sizeof value, sizeof value);
  return value;
}

// The low bytes come first, so a value that fits is just cut short.
void Store(char* bytes, size_t index, size_t width, int64_t value) {
  std::memcpy(bytes + index * width, &value, width);
}

}  // namespace

IntegerSet::IntegerSet(std::span<const int64_t> rising) {
  if (rising.empty()) return;
  const size_t wide = std::max(WidthOf(rising.front()), WidthOf(rising.back()));
  Rebuild(*this, rising.size(), wide);
  for (size_t i = 0; i < rising.size(); ++i) Store(data(), i, wide, rising[i]);
  ref_.Set(data(), Tag(rising.size(), wide));
}

void IntegerSet::Free(const BlockRef& ref) {
  if (!ref.embedded()) ::operator delete(ref.get());
}

size_t IntegerSet::MemoryUsage() const { return ref_.embedded() ? 0 : AllocatedSize(bytes()); }

int64_t IntegerSet::At(size_t index) const {
  if (width() == sizeof(int16_t)) return Load<int16_t>(data(), index);
  if (width() == sizeof(int32_t)) return Load<int32_t>(data(), index);
  return Load<int64_t>(data(), index);
}

size_t IntegerSet::LowerBound(int64_t value) const {
  size_t low = 0;
  for (size_t high = size(); low < high;) {
    const size_t middle = (low + high) / 2;
    if (At(middle) < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Takes the integers of `from`, which may be this set, into a block of their own.
void IntegerSet::Rebuild(const IntegerSet& from, size_t capacity, size_t width) {
  if (capacity == 0) return;
  auto* block = static_cast<char*>(::operator new(SizeClass(capacity * width)));
  if (width == from.width()) {
    std::memcpy(block, from.data(), from.bytes());
  } else {
    for (size_t i = 0; i < from.size(); ++i) Store(block, i, width, from.At(i));
  }
  Free(std::exchange(ref_, BlockRef(block, Tag(from.size(), width))));
}

bool IntegerSet::Insert(int64_t value, size_t room) {
  const size_t index = LowerBound(value);
  if (Holds(index, value)) return false;
  const size_t count = size();
  const size_t wide = std::max(count == 0 ? 0 : width(), WidthOf(value));
  const size_t space = ref_.embedded() ? BlockRef::kOwnBytes + room : SizeClass(bytes());
  if (wide != width() || (count + 1) * wide > space) Rebuild(*this, count + 1, wide);
  char* at = data() + index * wide;
  std::memmove(at + wide, at, (count - index) * wide);
  Store(data(), index, wide, value);
  ref_.Set(data(), Tag(count + 1, wide));
  return true;
}

bool IntegerSet::Erase(int64_t value) {
  const size_t index = LowerBound(value);
  if (!Holds(index, value)) return false;
  char* at = data() + index * width();
  std::memmove(at, at + width(), (size() - 1 - index) * width());
  ref_.Set(data(), Tag(size() - 1, width()));
  return true;
}

bool IntegerSet::Suits(size_t room) const {
  return ref_.embedded() && !PackedItems::IsWorthShrinking(bytes(), room);
}

void IntegerSet::Embed(const IntegerSet& from, std::span<char> room) {
  char* space = ref_.SpaceWith(room).data();
  ref_.Set(space, from.ref_.tag());
  std::memcpy(space, from.data(), from.bytes());
}

}  // namespace holdfast
