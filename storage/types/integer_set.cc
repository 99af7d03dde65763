#include "storage/types/integer_set.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "storage/allocation.h"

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

IntegerSet::IntegerSet(const IntegerSet& other)
    : capacity_(other.capacity_), size_(other.size_), width_(other.width_) {
  if (capacity_ == 0) return;
  bytes_ = std::make_unique_for_overwrite<char[]>(capacity_);
  std::memcpy(bytes_.get(), other.bytes_.get(), size() * width_);
}

int64_t IntegerSet::At(size_t index) const {
  if (width_ == sizeof(int16_t)) return Load<int16_t>(bytes_.get(), index);
  if (width_ == sizeof(int32_t)) return Load<int32_t>(bytes_.get(), index);
  return Load<int64_t>(bytes_.get(), index);
}

size_t IntegerSet::LowerBound(int64_t value) const {
  size_t low = 0;
  for (size_t high = size_; low < high;) {
    const size_t middle = (low + high) / 2;
    if (At(middle) < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

void IntegerSet::Reallocate(size_t count, size_t width) {
  const size_t capacity = AllocatedSize(count * width);
  auto bytes = capacity == 0 ? nullptr : std::make_unique_for_overwrite<char[]>(capacity);
  for (size_t i = 0; i < size_; ++i) Store(bytes.get(), i, width, At(i));
  bytes_ = std::move(bytes);
  capacity_ = static_cast<uint16_t>(capacity);
  width_ = static_cast<uint8_t>(width);
}

bool IntegerSet::Insert(int64_t value) {
  const size_t index = LowerBound(value);
  if (Holds(index, value)) return false;
  const size_t width = std::max<size_t>(width_, WidthOf(value));
  if (width != width_ || (size() + 1) * width > capacity_) Reallocate(size() + 1, width);
  char* at = bytes_.get() + index * width;
  std::memmove(at + width, at, (size() - index) * width);
  Store(bytes_.get(), index, width, value);
  ++size_;
  return true;
}

bool IntegerSet::Erase(int64_t value) {
  const size_t index = LowerBound(value);
  if (!Holds(index, value)) return false;
  --size_;
  char* at = bytes_.get() + index * width_;
  std::memmove(at, at + width_, (size() - index) * width_);
  if (AllocatedSize(size() * width_) * 2 < capacity_) Reallocate(size(), width_);
  return true;
}

}  // namespace holdfast
