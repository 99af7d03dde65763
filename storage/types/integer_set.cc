#include "storage/types/integer_set.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "base/allocation.h"
#include "base/page_set.h"
#include "base/prefetch.h"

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
  const size_t width = std::max(WidthOf(rising.front()), WidthOf(rising.back()));
  Rebuild(*this, rising.size(), width);
  for (const int64_t value : rising) Store(block_->bytes(), block_->size++, width, value);
}

IntegerSet::IntegerSet(const IntegerSet& other) {
  if (other.block_ != nullptr) Rebuild(other, other.size(), other.block_->width);
}

int64_t IntegerSet::At(size_t index) const {
  if (block_->width == sizeof(int16_t)) return Load<int16_t>(block_->bytes(), index);
  if (block_->width == sizeof(int32_t)) return Load<int32_t>(block_->bytes(), index);
  return Load<int64_t>(block_->bytes(), index);
}

void IntegerSet::Prefetch() const {
  if (block_ != nullptr) PrefetchBytes(block_.get(), kCacheLine);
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

// Takes the integers of `from`, which may be this set, into a block with room for `room`.
void IntegerSet::Rebuild(const IntegerSet& from, size_t room, size_t width) {
  const size_t allocated = AllocatedSize(sizeof(Block) + room * width);
  auto* block = new (::operator new(allocated))
      Block{static_cast<uint16_t>(allocated), static_cast<uint16_t>(from.size()),
            static_cast<uint16_t>(width)};
  for (size_t i = 0; i < from.size(); ++i) Store(block->bytes(), i, width, from.At(i));
  block_.reset(block);
}

bool IntegerSet::Insert(int64_t value) {
  const size_t index = LowerBound(value);
  if (Holds(index, value)) return false;
  const size_t old_width = block_ == nullptr ? 0 : block_->width;
  const size_t width = std::max(old_width, WidthOf(value));
  if (width != old_width || sizeof(Block) + (size() + 1) * width > MemoryUsage()) {
    Rebuild(*this, size() + 1, width);
  }
  char* at = block_->bytes() + index * width;
  std::memmove(at + width, at, (size() - index) * width);
  Store(block_->bytes(), index, width, value);
  ++block_->size;
  return true;
}

bool IntegerSet::Erase(int64_t value) {
  const size_t index = LowerBound(value);
  if (!Holds(index, value)) return false;
  const size_t width = block_->width;
  char* at = block_->bytes() + index * width;
  --block_->size;
  std::memmove(at, at + width, (size() - index) * width);
  if (size() == 0) {
    block_.reset();
  } else if (AllocatedSize(sizeof(Block) + size() * width) * 2 < MemoryUsage()) {
    Rebuild(*this, size(), width);
  }
  return true;
}

void IntegerSet::Vacate(const PageSet& pages) {
  if (Block* block = block_.release()) block_.reset(pages.Vacate(block, block->allocated));
}

}  // namespace holdfast
