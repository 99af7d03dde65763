#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/result.h"

namespace holdfast {

// One word that says where a block is, with a tag for its holder. It owns nothing.
//
// As the last member of an Object it can also have the block *embedded*: the block then starts in
// the bytes that would hold its address, and runs on into the object's room. A copy of such a word
// has only those first bytes. One thread at a time.
class BlockRef {
 public:
  // Of an embedded block, within the word. They are aligned to 2.
  static constexpr size_t kOwnBytes = 6;

  BlockRef() = default;
  BlockRef(void* block, unsigned tag) { Set(block, tag); }

  bool null() const { return (Word() & ~kTagMask) == 0; }
  bool embedded() const { return (Head() & kEmbedded) != 0; }
  void* get() const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return embedded() ? own_bytes() : reinterpret_cast<void*>(Word() >> kHeadBits);
  }
  // Under 2^15.
  unsigned tag() const { return Head() >> 1; }

  // `block` may be own_bytes().
  void Set(void* block, unsigned tag) {
    if (block == own_bytes()) {
      const auto head = static_cast<uint16_t>((tag << 1) | kEmbedded);
      std::memcpy(bytes_, &head, sizeof head);
    } else {
      const uint64_t word = (reinterpret_cast<uintptr_t>(block) << kHeadBits) | (tag << 1);
      std::memcpy(bytes_, &word, sizeof word);
    }
  }
  char* own_bytes() const {
    return reinterpret_cast<char*>(const_cast<BlockRef*>(this)) + sizeof bytes_ - kOwnBytes;
  }
  // Where an embedded block may lie, given the room of its object.
  std::span<char> SpaceWith(std::span<char> room) const {
    INVARIANT(room.data() == own_bytes() + kOwnBytes);
    return {own_bytes(), kOwnBytes + room.size()};
  }

 private:
  static_assert(std::endian::native == std::endian::little);
  static constexpr int kHeadBits = 16;
  static constexpr unsigned kEmbedded = 1;
  static constexpr uint64_t kTagMask = UINT16_MAX - kEmbedded;

  uint16_t Head() const { return Load<uint16_t>(); }
  uint64_t Word() const { return Load<uint64_t>(); }
  template <typename T>
  T Load() const {
    T value;
    std::memcpy(&value, bytes_, sizeof value);
    return value;
  }

  alignas(uint64_t) char bytes_[sizeof(uint64_t)] = {};
};

}  // namespace holdfast
