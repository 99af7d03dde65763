#include "node/net/input_buffer.h"

#include <algorithm>
#include <cstring>

namespace holdfast {
namespace {

constexpr size_t kMinCapacity = 2048;
// A client that keeps filling the buffer gets a bigger one, up to this.
constexpr size_t kBusyCapacity = size_t{64} << 10;

}  // namespace

bool InputBuffer::CanShrink() const { return begin_ == end_ && capacity_ > kMinCapacity; }

std::span<char> InputBuffer::Room(size_t needed) {
  const size_t size = end_ - begin_;
  const bool cramped = capacity_ - end_ < kMinCapacity / 2;
  size_t capacity = std::max(capacity_, kMinCapacity);
  if (capacity_ > kBusyCapacity && size < kBusyCapacity / 2 && needed < kBusyCapacity) {
    capacity = kBusyCapacity;
  } else if (was_full_ && capacity_ < kBusyCapacity) {
    capacity = 2 * capacity_;
  } else if (cramped && size > capacity_ / 2) {
    // Stop at the end of one huge word, but keep doubling through many small ones.
    capacity = std::clamp(needed + kMinCapacity, size + size / 4, 2 * capacity_) + kMinCapacity;
  }
  was_full_ = false;

  if (capacity != capacity_) {
    auto moved = std::make_unique_for_overwrite<char[]>(capacity);
    std::copy_n(bytes_.get() + begin_, size, moved.get());
    bytes_ = std::move(moved);
    capacity_ = capacity;
  } else if (size == 0 || cramped) {
    std::memmove(bytes_.get(), bytes_.get() + begin_, size);
  } else {
    return {bytes_.get() + end_, capacity_ - end_};
  }
  begin_ = 0;
  end_ = size;
  return {bytes_.get() + end_, capacity_ - end_};
}

}  // namespace holdfast
