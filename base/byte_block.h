#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace holdfast {

// Uninitialised bytes. A huge block has pages of its own, and grows without being copied, so the
// process never holds it twice. One thread at a time may change them, while nobody shares them.
class ByteBlock {
 public:
  // It is huge if it has kHugeBlockBytes, or is expected to get them.
  ByteBlock(size_t size, size_t expected_size);
  ByteBlock(const ByteBlock&) = delete;
  ByteBlock& operator=(const ByteBlock&) = delete;
  ~ByteBlock();

  // A block of `size` that starts with a copy of `bytes`.
  static std::shared_ptr<ByteBlock> Holding(std::string_view bytes, size_t size,
                                            size_t expected_size = 0);
  // If not, the former owners are done with it, on whatever threads they were.
  static bool IsShared(const std::shared_ptr<ByteBlock>& block);

  char* data() const { return data_; }
  size_t size() const { return size_; }
  bool huge() const { return huge_; }
  // Whether `bytes` lie in it, and leave so little over that it is worth keeping for their sake.
  bool IsMostly(std::string_view bytes) const;
  // For a huge block, and a size other than 0. Its address may change.
  void Resize(size_t size);

 private:
  char* data_;
  size_t size_ : 63;
  size_t huge_ : 1;
};

}  // namespace holdfast
