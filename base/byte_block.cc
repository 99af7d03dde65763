#include "base/byte_block.h"

#include <algorithm>
#include <cstdint>
#include <new>

#include "base/allocation.h"
#include "base/allocator.h"

namespace holdfast {

ByteBlock::ByteBlock(size_t size, size_t expected_size)
    : size_(size), huge_(std::max(size, expected_size) >= kHugeBlockBytes) {
  data_ = static_cast<char*>(huge() ? MapPages(size) : ::operator new(size));
}

ByteBlock::~ByteBlock() { huge() ? UnmapPages(data_, size_) : ::operator delete(data_); }

std::shared_ptr<ByteBlock> ByteBlock::Holding(std::string_view bytes, size_t size,
                                              size_t expected_size) {
  auto block = std::make_shared<ByteBlock>(size, expected_size);
  bytes.copy(block->data(), bytes.size());
  return block;
}

bool ByteBlock::IsShared(const std::shared_ptr<ByteBlock>& block) {
  // Copying the pointer synchronises with the thread that dropped the last other owner, which
  // use_count() alone does not.
  return std::shared_ptr(block).use_count() > 2;
}

bool ByteBlock::IsMostly(std::string_view bytes) const {
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(bytes.data()) - reinterpret_cast<uintptr_t>(data_);
  return offset < size_ && bytes.size() >= size_ - size_ / 16;
}

void ByteBlock::Resize(size_t size) {
  data_ = static_cast<char*>(RemapPages(data_, size_, size));
  size_ = size;
}

}  // namespace holdfast
