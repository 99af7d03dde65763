#include "storage/types/long_string.h"

#include <algorithm>
#include <utility>

#include "base/allocation.h"
#include "base/page_set.h"

namespace holdfast {
namespace {

enum class Op : uint8_t { kPatch = 1, kReserve = 2 };

constexpr size_t kPieceBytes = size_t{64} << 10;
// A longer one stays, though its header may hold on to a slab.
constexpr size_t kMaxMovedBytes = size_t{128} << 10;
// Giving back pages takes time in their number.
constexpr size_t kFreedBytes = size_t{4} << 20;
constexpr uint64_t kMaxBytes = uint64_t{1} << 32;

}  // namespace

LongString::LongString(std::string_view bytes)
    : block_(ByteBlock::Holding(bytes, bytes.size())), size_(bytes.size()) {}

LongString::LongString(std::shared_ptr<ByteBlock> block, std::string_view bytes)
    : block_(std::move(block)), offset_(bytes.data() - block_->data()), size_(bytes.size()) {}

void LongString::MoveToBlockOf(size_t capacity) {
  block_ = ByteBlock::Holding(view(), capacity);
  offset_ = 0;
}

void LongString::Patch(size_t offset, std::string_view bytes) {
  Record(Op::kPatch, uint64_t{offset}, bytes);
  estimate_.reset();
  const size_t size = std::max(size_, offset + bytes.size());
  const bool fits = offset_ + size <= block_->size();
  // A huge block is cheap to grow, so it needs little to spare.
  const size_t grown = std::max(size, size_ + (block_->huge() ? size_ / 16 : size_));
  if (ByteBlock::IsShared(block_) || (!fits && !block_->huge())) {
    MoveToBlockOf(size == size_ ? size : grown);
  } else if (!fits) {
    block_->Resize(offset_ + grown);
  }
  char* data = block_->data() + offset_;
  if (offset > size_) std::fill(data + size_, data + offset, '\0');
  bytes.copy(data + offset, bytes.size());
  size_ = size;
}

size_t LongString::MemoryUsage() const {
  constexpr size_t kControlBlockBytes = 16;
  return AllocatedSize(sizeof *this) + AllocatedSize(kControlBlockBytes + sizeof(ByteBlock)) +
         AllocatedSize(block_->size());
}

std::unique_ptr<Object> LongString::Share() const { return std::make_unique<LongString>(*this); }

bool LongString::FreeSome() {
  if (!block_->huge() || block_->size() <= kFreedBytes || ByteBlock::IsShared(block_)) return true;
  block_->Resize(block_->size() - kFreedBytes);
  return false;
}

void LongString::Vacate(const PageSet& pages, Portion /*portion*/) {
  if (size() <= kMaxMovedBytes && (pages.Has(block_.get()) || pages.Has(block_->data()))) {
    MoveToBlockOf(size_);
  }
}

uint64_t LongString::Serialize(uint64_t cursor, Journal& out) const {
  if (cursor == 0) out.Record(Op::kReserve, uint64_t{size()});
  const std::string_view piece = view().substr(cursor, kPieceBytes);
  out.Record(Op::kPatch, cursor, piece);
  const uint64_t next = cursor + piece.size();
  return next == size() ? 0 : next;
}

bool LongString::Apply(uint8_t op, FieldReader& in) {
  const uint64_t number = in.Unsigned();
  if (number > kMaxBytes) return false;
  switch (static_cast<Op>(op)) {
    case Op::kPatch:
      Patch(number, in.Bytes());
      return true;
    case Op::kReserve:
      if (size_ == 0) MoveToBlockOf(number);
      return true;
  }
  return false;
}

}  // namespace holdfast
