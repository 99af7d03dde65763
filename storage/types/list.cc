#include "storage/types/list.h"

#include "base/allocation.h"
#include "base/page_set.h"
#include "base/prefetch.h"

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

void List::Unpack() {
  auto made = std::make_unique<Sequence>(kPageBytes);
  ForEach([&](std::string_view element) {
    made->Insert(made->size(), {element}, packed()->bytes() + size());
  });
  elements_ = PackedOr(std::move(made));
}

void List::Put(size_t index, std::string_view element) {
  if (sequence() == nullptr) {
    const size_t bytes = packed() == nullptr ? 0 : packed()->bytes();
    if (element.size() <= PackedItems::kMaxItemBytes && bytes + element.size() < kMaxPackedBytes) {
      const auto at = packed() == nullptr ? PackedItems::Place() : packed()->PlaceOf(index);
      return elements_.Splice(at, 0, {{element}});
    }
    Unpack();
  }
  elements_.big()->Insert(index, {element});
}

void List::Drop(IndexRange range) {
  if (range.count == size()) {
    elements_ = {};
  } else if (sequence() != nullptr) {
    elements_.big()->Erase(range);
  } else {
    elements_.Splice(packed()->PlaceOf(range.first), range.count, {});
  }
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
  return sequence() == nullptr || sequence()->single_page() ? "listpack" : "quicklist";
}

size_t List::MemoryUsage() const {
  return AllocatedSize(sizeof *this + room()) + elements_.MemoryUsage();
}

std::unique_ptr<Object> List::Share() const { return std::make_unique<List>(*this); }

void List::Vacate(const PageSet& pages, Portion portion) {
  if (sequence() == nullptr) return;
  if (pages.Has(sequence())) elements_ = PackedOr(std::make_unique<Sequence>(*sequence()));
  elements_.big()->Vacate(pages, portion);
}

std::unique_ptr<Object> List::Repacked() {
  return Repack<List>(packed(),
                      [this](List& to, auto room) { to.elements_.Take(elements_, room); });
}

bool List::PrefetchStep(int step) const {
  if (sequence() == nullptr) return false;
  if (step > 0) return sequence()->PrefetchStep(step - 1);
  PrefetchBytes(sequence(), sizeof(Sequence));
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
