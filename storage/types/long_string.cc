#include "storage/types/long_string.h"

#include <algorithm>

#include "base/allocation.h"
#include "base/page_set.h"

namespace holdfast {
namespace {

enum class Op : uint8_t { kPatch = 1, kReserve = 2 };

constexpr size_t kPieceBytes = size_t{64} << 10;
// A longer one stays, though its header may hold on to a slab.
constexpr size_t kMaxMovedBytes = size_t{128} << 10;
constexpr uint64_t kMaxBytes = uint64_t{1} << 32;

}  // namespace

LongString::LongString(std::string_view bytes) : bytes_(std::make_shared<std::string>(bytes)) {}

void LongString::Patch(size_t offset, std::string_view bytes) {
  Record(Op::kPatch, uint64_t{offset}, bytes);
  estimate_.reset();
  // Copying the pointer synchronises with the thread that dropped the last other owner, which
  // use_count() alone does not.
  if (const auto held = bytes_; held.use_count() > 2) bytes_ = std::make_shared<std::string>(*held);
  if (bytes_->size() < offset + bytes.size()) bytes_->resize(offset + bytes.size());
  bytes.copy(bytes_->data() + offset, bytes.size());
}

size_t LongString::MemoryUsage() const {
  constexpr size_t kControlBlockBytes = 16;
  return AllocatedSize(sizeof *this) + AllocatedSize(kControlBlockBytes + sizeof(std::string)) +
         AllocatedSize(bytes_->capacity() + 1);
}

std::unique_ptr<Object> LongString::Share() const { return std::make_unique<LongString>(*this); }

void LongString::Vacate(const PageSet& pages, Portion /*portion*/) {
  if (size() <= kMaxMovedBytes && (pages.Has(bytes_.get()) || pages.Has(bytes_->data()))) {
    bytes_ = std::make_shared<std::string>(*bytes_);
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
      if (bytes_->empty()) bytes_->reserve(number);
      return true;
  }
  return false;
}

}  // namespace holdfast
