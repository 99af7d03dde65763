#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "base/allocation.h"
#include "base/byte_block.h"

namespace holdfast {

// What a connection has read and not yet run. It grows with the bytes that arrive, never with a
// length that is declared. One thread.
class InputBuffer {
 public:
  std::string_view unread() const { return {bytes_ + begin_, end_ - begin_}; }
  size_t capacity() const { return capacity_; }
  // If so, others may share its block. It then leaves the bytes that have arrived as they are.
  bool huge() const { return capacity_ >= kHugeBlockBytes; }
  const std::shared_ptr<ByteBlock>& block() const { return block_; }

  // Room for the next read. It may move the unread bytes, which stay put until the next call.
  // `needed` is a size that they are known to have to reach.
  std::span<char> Room(size_t needed);
  void Filled(size_t size) {
    end_ += size;
    was_full_ = end_ == capacity_;
  }
  void Consume(size_t size) { begin_ += size; }

  // Whether it has grown, and holds nothing.
  bool CanShrink() const;
  // Frees it if so. No read is using its room.
  void Shrink() {
    if (CanShrink()) *this = {};
  }

 private:
  size_t CapacityFor(size_t needed, bool cramped) const;

  std::shared_ptr<ByteBlock> block_;
  // The block's, to save a cache miss.
  char* bytes_ = nullptr;
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool was_full_ = false;
};

}  // namespace holdfast
