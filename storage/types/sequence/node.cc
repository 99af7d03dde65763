#include "storage/types/sequence/node.h"

#include <algorithm>
#include <new>

#include "base/allocation.h"
#include "base/page_set.h"

namespace holdfast {

void SequenceNode::Release() {
  if (shared() && owners_.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  if (is_page_) return ::operator delete(this);
  for (const auto& child : AsBranch(this)) child.node->Release();
  delete &AsBranch(this);
}

SequenceNode* SequenceNode::Vacate(const PageSet& pages, IndexRange items) {
  if (shared()) return this;
  if (is_page_) return pages.Vacate(this, AsPage(this).capacity());
  SequenceBranch& branch = AsBranch(this);
  for (size_t at = 0; at < count_ && items.count != 0; ++at) {
    SequenceBranch::Child& child = branch[at];
    if (items.first >= child.items) {
      items.first -= child.items;
      continue;
    }
    const size_t taken = std::min(items.count, child.items - items.first);
    child.node = child.node->Vacate(pages, {items.first, taken});
    items = {0, items.count - taken};
  }
  return pages.Vacate(&branch, sizeof branch);
}

size_t SequenceNode::OwnMemory() const {
  return AllocatedSize(is_page_ ? AsPage(this).capacity() : sizeof(SequenceBranch));
}

size_t SequenceNode::SubtreeMemory() const {
  size_t memory = OwnMemory();
  if (is_page_) return memory;
  for (const auto& child : AsBranch(this)) memory += child.node->SubtreeMemory();
  return memory;
}

size_t SequenceNode::SubtreeItems() const {
  if (is_page_) return count_;
  size_t items = 0;
  for (const auto& child : AsBranch(this)) items += child.items;
  return items;
}

std::string_view SequenceNode::FirstItem() const {
  const SequenceNode* node = this;
  while (!node->is_page_) node = AsBranch(node)[0].node;
  return AsPage(node).Item(0);
}

SequencePage* SequencePage::Allocate(size_t capacity, size_t items) {
  if (SizeClass(capacity) <= kMaxOffset) capacity = SizeClass(capacity);
  auto* page = new (::operator new(capacity)) SequencePage(capacity);
  page->Offsets()[0] = static_cast<uint16_t>(HeaderSize(items));
  return page;
}

SequencePage* SequencePage::Make(ItemParts item, size_t capacity) {
  const size_t used = HeaderSize(1) + item.size();
  SequencePage* page = Allocate(std::max(used, capacity), 1);
  item.CopyTo(page->Bytes() + HeaderSize(1));
  page->Offsets()[1] = static_cast<uint16_t>(used);
  page->count_ = 1;
  return page;
}

SequencePage* SequencePage::Slice(size_t first, size_t end, size_t capacity) const {
  const size_t used = HeaderSize(end - first) + Size(first, end);
  SequencePage* page = Allocate(std::max(used, capacity), end - first);
  page->Append(*this, first, end);
  return page;
}

SequencePage* SequencePage::CopyFor(size_t at, ItemParts item) const {
  SequencePage* page = Allocate(UsedWith(item), count_);
  page->Offsets()[0] = static_cast<uint16_t>(StartFor(page->capacity_, at, item.size()));
  page->Append(*this, 0, count_);
  return page;
}

SequencePage* SequencePage::Join(const SequencePage& next) const {
  SequencePage* page = Allocate(Used() + next.Used() - HeaderSize(0), count_ + next.count_);
  page->Append(*this, 0, count_);
  page->Append(next, 0, next.count_);
  return page;
}

void SequencePage::Append(const SequencePage& from, size_t first, size_t end) {
  uint16_t* offsets = Offsets() + count_;
  const uint16_t* theirs = from.Offsets() + first;
  std::memcpy(Bytes() + offsets[0], from.Bytes() + theirs[0], from.Size(first, end));
  const int by = offsets[0] - theirs[0];
  for (size_t i = 1; i <= end - first; ++i) offsets[i] = static_cast<uint16_t>(theirs[i] + by);
  count_ += end - first;
}

void SequencePage::Shift(size_t first, size_t end, ptrdiff_t by) {
  uint16_t* offsets = Offsets();
  char* start = Bytes() + offsets[first];
  if (first != end) std::memmove(start + by, start, offsets[end] - offsets[first]);
  const auto step = static_cast<uint16_t>(by);
  for (size_t i = first; i <= end; ++i) offsets[i] += step;
}

size_t SequencePage::StartFor(size_t capacity, size_t at, size_t size) const {
  const size_t spare = capacity - Used() - size - sizeof(uint16_t);
  size_t gap = size + spare / 2;
  if (at == 0) {
    gap = size + spare;
  } else if (at == count_) {
    gap = spare * sizeof(uint16_t) / (size + sizeof(uint16_t));  // For the offsets to come.
  }
  return HeaderSize(count_ + 1) + gap;
}

void SequencePage::Insert(size_t at, ItemParts item) {
  uint16_t* offsets = Offsets();
  const size_t size = item.size();
  const size_t header = HeaderSize(count_ + 1);
  const auto fits_before = [&] { return offsets[0] >= header + size; };
  const auto fits_after = [&] {
    return offsets[0] >= header && offsets[count_] + size <= capacity_;
  };
  const bool at_end = at == count_;
  if (at == 0 ? !fits_before() : !fits_after() && (at_end || !fits_before())) {
    Shift(0, count_, static_cast<ptrdiff_t>(StartFor(capacity_, at, size)) - offsets[0]);
  }

  const bool move_earlier = fits_before() && (at <= count_ / 2 || !fits_after());
  std::copy_backward(offsets + at, offsets + count_ + 1, offsets + count_ + 2);
  ++count_;
  if (move_earlier) {
    Shift(0, at, -static_cast<ptrdiff_t>(size));
  } else {
    Shift(at + 1, count_, static_cast<ptrdiff_t>(size));
  }
  item.CopyTo(Bytes() + offsets[at]);
}

void SequencePage::Erase(size_t first, size_t end) {
  const auto size = static_cast<ptrdiff_t>(Size(first, end));
  if (first < count_ - end) {
    Shift(0, first, size);
  } else {
    Shift(end, count_, -size);
  }
  std::copy(Offsets() + end, Offsets() + count_ + 1, Offsets() + first);
  count_ -= end - first;
}

void SequenceBranch::Insert(size_t at, SequenceNode* node) {
  Child* children = children_.data();
  std::copy_backward(children + at, children + count_, children + count_ + 1);
  children[at] = {.lead = node->FirstLead(), .items = node->SubtreeItems(), .node = node};
  ++count_;
}

void SequenceBranch::Remove(size_t at) {
  std::copy(begin() + at + 1, end(), children_.data() + at);
  --count_;
}

void SequenceBranch::Append(const SequenceBranch& from, size_t first, size_t end) {
  for (size_t at = first; at < end; ++at) {
    from[at].node->Retain();
    children_[count_++] = from[at];
  }
}

SequenceBranch* SequenceBranch::Split() {
  auto* later = new SequenceBranch;
  later->count_ = count_ / 2;
  count_ -= later->count_;
  std::copy_n(end(), later->count_, later->children_.data());
  return later;
}

}  // namespace holdfast
