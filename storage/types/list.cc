#include "storage/types/list.h"

#include "storage/allocation.h"
#include "storage/page_set.h"
#include "storage/types/cache_lines.h"

namespace holdfast {
namespace {

enum class Op : uint8_t {
  kPushFront = 1,        // element
  kPushBack = 2,         // element
  kInsert = 3,           // index, element
  kSet = 4,              // index, element
  kErase = 5,            // first, count
  kRemoveFromFront = 6,  // count, element
  kRemoveFromBack = 7,   // count, element
};

constexpr uint16_t kPageBytes = 4096;
// A change at the front moves all the packed elements, and none of a page's.
constexpr size_t kMaxPackedBytes = 1024;

}  // namespace

List::List(const List& other)
    : PackingObject(other),
      packed_(PackedItems::Copy(other.packed_.get())),
      pages_(other.pages_ ? std::make_unique<Sequence>(*other.pages_) : nullptr) {}

void List::Put(size_t index, std::string_view element) {
  if (pages_ == nullptr) {
    const size_t bytes = packed_ == nullptr ? 0 : packed_->bytes();
    if (element.size() <= PackedItems::kMaxItemBytes && bytes + element.size() < kMaxPackedBytes) {
      const auto at = packed_ == nullptr ? PackedItems::Place() : packed_->PlaceOf(index);
      return PackedItems::Splice(packed_, at, 0, {{element}});
    }
    auto pages = std::make_unique<Sequence>(kPageBytes);
    ForEach([&](std::string_view each) { pages->Insert(pages->size(), {each}); });
    packed_.reset();
    pages_ = std::move(pages);
  }
  pages_->Insert(index, {element});
}

void List::Drop(IndexRange range) {
  if (pages_ == nullptr) {
    return PackedItems::Splice(packed_, packed_->PlaceOf(range.first), range.count, {});
  }
  pages_->Erase(range);
  if (pages_->size() == 0) pages_.reset();
}

std::optional<size_t> List::Find(std::string_view element, IndexRange range,
                                 Direction direction) const {
  size_t passed = 0;
  ForEach(range, direction, [&](std::string_view other) {
    if (other == element) return false;
    ++passed;
    return true;
  });
  if (passed == range.count) return std::nullopt;
  return direction == Direction::kForward ? range.first + passed : range.end() - 1 - passed;
}

void List::Push(ListEnd end, std::string_view element) {
  Record(end == ListEnd::kFront ? Op::kPushFront : Op::kPushBack, element);
  Put(end == ListEnd::kFront ? 0 : size(), element);
}

void List::Insert(size_t index, std::string_view element) {
  Record(Op::kInsert, uint64_t{index}, element);
  Put(index, element);
}

void List::Set(size_t index, std::string_view element) {
  Record(Op::kSet, uint64_t{index}, element);
  Drop({index, 1});
  Put(index, element);
}

void List::Erase(IndexRange range) {
  if (range.count == 0) return;
  Record(Op::kErase, uint64_t{range.first}, uint64_t{range.count});
  Drop(range);
}

size_t List::Remove(std::string_view element, ListEnd from, uint64_t limit) {
  const bool from_front = from == ListEnd::kFront;
  uint64_t removed = 0;
  for (IndexRange rest{0, size()}; removed < limit; ++removed) {
    const std::optional<size_t> index = Find(element, rest, Inward(from));
    if (!index) break;
    Drop({*index, 1});
    rest = from_front ? IndexRange{*index, size() - *index} : IndexRange{0, *index};
  }
  if (removed > 0)
    Record(from_front ? Op::kRemoveFromFront : Op::kRemoveFromBack, removed, element);
  return removed;
}

std::string_view List::encoding() const {
  return pages_ == nullptr || pages_->single_page() ? "listpack" : "quicklist";
}

size_t List::MemoryUsage() const {
  const size_t own = AllocatedSize(sizeof *this + room());
  if (pages_ != nullptr) return own + AllocatedSize(sizeof(Sequence)) + pages_->MemoryUsage();
  return packed_ != nullptr ? own + packed_->MemoryUsage() : own;
}

std::unique_ptr<Object> List::Share() const { return std::make_unique<List>(*this); }

void List::Vacate(const PageSet& pages) {
  if (pages_ == nullptr) return;
  if (pages.Has(pages_.get())) pages_ = std::make_unique<Sequence>(*pages_);
  pages_->Vacate(pages);
}

std::unique_ptr<Object> List::Repacked() {
  return Repack<List>(packed_.get(), [this](List& to, PackedItems::Owner embedded) {
    to.packed_ = std::move(embedded);
    to.pages_ = std::move(pages_);
  });
}

bool List::PrefetchStep(int step) const {
  if (pages_ == nullptr) return false;
  if (step > 0) return pages_->PrefetchStep(step - 1);
  PrefetchBytes(pages_.get(), sizeof(Sequence));
  return true;
}

uint64_t List::Serialize(uint64_t cursor, Journal& out) const {
  constexpr size_t kSliceBytes = size_t{32} << 10;
  if (size() == 0) out.Record(Op::kErase, uint64_t{0}, uint64_t{0});
  size_t bytes = 0;
  ForEach({cursor, size() - cursor}, Direction::kForward, [&](std::string_view element) {
    out.Record(Op::kPushBack, element);
    ++cursor;
    bytes += element.size() + 2;
    return bytes < kSliceBytes;
  });
  return cursor == size() ? 0 : cursor;
}

bool List::Apply(uint8_t op, FieldReader& in) {
  const auto kind = static_cast<Op>(op);
  const uint64_t number = kind == Op::kPushFront || kind == Op::kPushBack ? 0 : in.Unsigned();
  const uint64_t count = kind == Op::kErase ? in.Unsigned() : 0;
  const std::string_view element = kind == Op::kErase ? std::string_view() : in.Bytes();
  if (!in.ok() || number > size() || count > size() - number) return false;
  switch (kind) {
    case Op::kPushFront:
      Push(ListEnd::kFront, element);
      return true;
    case Op::kPushBack:
      Push(ListEnd::kBack, element);
      return true;
    case Op::kInsert:
      Insert(number, element);
      return true;
    case Op::kSet:
      if (number == size()) return false;
      Set(number, element);
      return true;
    case Op::kErase:
      Erase({number, count});
      return true;
    case Op::kRemoveFromFront:
      return Remove(element, ListEnd::kFront, number) == number;
    case Op::kRemoveFromBack:
      return Remove(element, ListEnd::kBack, number) == number;
  }
  return false;
}

}  // namespace holdfast
