#include "node/net/input_buffer.h"

#include <algorithm>
#include <cstring>

namespace holdfast {
namespace {

constexpr size_t kMinCapacity = 2048;
// A client that keeps filling the buffer gets a bigger one, up to this.
constexpr size_t kBusyCapacity = size_t{64} << 10;
// Below this, what one long request needed is kept for the next, until the client falls silent.
constexpr size_t kKeptCapacity = size_t{512} << 10;
// A read into fresh pages can take a millisecond for this much, and other clients wait.
constexpr size_t kMostRoom = size_t{256} << 10;

}  // namespace

bool InputBuffer::CanShrink() const { return begin_ == end_ && capacity_ > kMinCapacity; }

size_t InputBuffer::CapacityFor(size_t needed, bool cramped) const {
  const size_t size = end_ - begin_;
  if (capacity_ >= kKeptCapacity && size < kBusyCapacity / 2 && needed < kBusyCapacity) {
    return kBusyCapacity;
  }
  if (was_full_ && capacity_ < kBusyCapacity) return 2 * capacity_;
  if (!cramped || size <= capacity_ / 2) return std::max(capacity_, kMinCapacity);
  // Stop at the end of one huge word, but keep growing through many small ones.
  const size_t least = size + size / (needed >= kHugeBlockBytes ? 64 : 4);
  return std::clamp(needed + kMinCapacity, least, 2 * capacity_) + kMinCapacity;
}

std::span<char> InputBuffer::Room(size_t needed) {
  const size_t size = end_ - begin_;
  const bool cramped = capacity_ - end_ < kMinCapacity / 2;
  const bool shared = huge() && ByteBlock::IsShared(block_);
  const size_t capacity = shared ? size + kBusyCapacity : CapacityFor(needed, cramped);
  const auto room = [this] {
    return std::span(bytes_ + end_, std::min(capacity_ - end_, kMostRoom));
  };
  was_full_ = false;

  if (!shared && capacity == capacity_) {
    if (size != 0 && !cramped) return room();
    std::memmove(bytes_, bytes_ + begin_, size);
  } else if (!shared && capacity > capacity_ && begin_ == 0 && block_ != nullptr &&
             block_->huge()) {
    block_->Resize(capacity);
  } else {
    block_ = ByteBlock::Holding(unread(), capacity, capacity > kBusyCapacity ? needed : 0);
  }
  bytes_ = block_->data();
  capacity_ = capacity;
  begin_ = 0;
  end_ = size;
  return room();
}

}  // namespace holdfast
