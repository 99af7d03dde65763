#include "storage/types/sequence/sequence.h"

#include "base/prefetch.h"
#include "base/result.h"

namespace holdfast {

Sequence::Sequence(const Sequence& other)
    : root_(other.root_),
      size_(other.size_),
      page_bytes_(other.page_bytes_),
      memory_(other.memory_) {
  if (root_ != nullptr) root_->Retain();
}

Sequence::~Sequence() {
  if (root_ != nullptr) root_->Release();
}

const SequencePage& Sequence::PageOf(size_t& index) const {
  INVARIANT(index < size());
  const SequenceNode* node = root_;
  for (size_t items = size_; !node->is_page();) {
    const SequenceBranch& branch = AsBranch(node);
    const auto& child = branch[branch.Find(index, items)];
    items = child.items;
    node = child.node;
  }
  return AsPage(node);
}

void Sequence::Insert(size_t index, ItemParts item, size_t reserved) {
  INVARIANT(index <= size());
  bool done = root_ == nullptr;
  if (done) root_ = Adopt(SequencePage::Make(item, reserved));
  while (!done) {
    const Insertion insertion = InsertBelow(root_, size_, index, item);
    done = insertion.done;
    if (insertion.sibling == nullptr) continue;
    auto* branch = new SequenceBranch;
    branch->Insert(0, root_);
    branch->Insert(1, insertion.sibling);
    root_ = Adopt(branch);
  }
  ++size_;
}

Sequence::Insertion Sequence::InsertBelow(SequenceNode*& node, size_t items, size_t index,
                                          ItemParts item) {
  if (node->is_page()) return InsertInPage(node, index, item);
  SequenceBranch& branch = WritableBranch(node);
  size_t at = 0;
  if (index > 0) {
    // The item follows its predecessor, unless only the next page has room.
    at = branch.Find(--index, items);
    if (++index == branch[at].items && at + 1 < branch.count() && !HasRoom(branch[at].node, item) &&
        HasRoom(branch[at + 1].node, item)) {
      ++at;
      index = 0;
    }
  }
  auto& child = branch[at];
  const Insertion below = InsertBelow(child.node, child.items, index, item);
  if (index == 0) child.lead = child.node->FirstLead();
  if (below.sibling == nullptr) {
    if (below.done) ++child.items;
    return below;
  }
  child.items = child.node->SubtreeItems();
  return {.done = below.done, .sibling = AddChild(branch, at + 1, below.sibling)};
}

Sequence::Insertion Sequence::InsertInPage(SequenceNode*& node, size_t index, ItemParts item) {
  const SequencePage& page = AsPage(node);
  const size_t count = page.count();
  if (const size_t needed = page.UsedWith(item); needed <= page_bytes_) {
    if (page.shared() || needed > page.capacity()) Replace(node, page.CopyFor(index, item));
    AsPage(node).Insert(index, item);
    return {.done = true, .sibling = nullptr};
  }
  if (index == 0 || index == count) {
    // Growth at an end leaves full pages behind. Where its spare bytes are little beside the whole,
    // the new page starts at the size that it would grow to.
    const bool small_item = item.size() < page_bytes_ / 8U;
    const size_t capacity = small_item ? std::min<size_t>(page_bytes_, memory_ / 8) : 0;
    SequenceNode* added = Adopt(SequencePage::Make(item, capacity));
    if (index == 0) std::swap(node, added);
    return {.done = true, .sibling = added};
  }
  const size_t cut = item.size() > page_bytes_ / 4U ? index : count / 2;
  SequenceNode* later = Adopt(page.Slice(cut, count, 0));
  Replace(node, page.Slice(0, cut, 0));
  return {.done = false, .sibling = later};
}

SequenceNode* Sequence::AddChild(SequenceBranch& branch, size_t at, SequenceNode* child) {
  if (branch.count() < SequenceBranch::kFanout) {
    branch.Insert(at, child);
    return nullptr;
  }
  SequenceBranch* later = branch.Split();
  if (at <= branch.count()) {
    branch.Insert(at, child);
  } else {
    later->Insert(at - branch.count(), child);
  }
  return Adopt(later);
}

bool Sequence::HasRoom(const SequenceNode* node, ItemParts item) const {
  return !node->is_page() || AsPage(node).UsedWith(item) <= page_bytes_;
}

void Sequence::Erase(IndexRange range) {
  INVARIANT(range.first <= size() && range.count <= size() - range.first);
  if (range.count == 0) return;
  if (range.count == size()) {
    root_->Release();
    root_ = nullptr;
    memory_ = 0;
  } else {
    EraseBelow(root_, size_, range);
    while (!root_->is_page() && root_->count() == 1) {
      SequenceNode* child = AsBranch(root_)[0].node;
      child->Retain();
      memory_ -= root_->OwnMemory();
      root_->Release();
      root_ = child;
    }
  }
  size_ -= range.count;
}

void Sequence::EraseBelow(SequenceNode*& node, size_t items, IndexRange range) {
  if (node->is_page()) return EraseInPage(node, range);
  SequenceBranch& branch = WritableBranch(node);
  const size_t first = branch.Find(range.first, items);
  size_t at = first;
  while (range.count > 0) {
    auto& child = branch[at];
    const size_t count = std::min(range.count, child.items - range.first);
    if (count == child.items) {
      DropSubtree(child.node);
      branch.Remove(at);
    } else {
      EraseBelow(child.node, child.items, {range.first, count});
      child.items -= count;
      if (range.first == 0) child.lead = child.node->FirstLead();
      ++at;
    }
    range = {0, range.count - count};
  }
  if (at > first + 1) MergeIfSparse(branch, first + 1);
  MergeIfSparse(branch, std::min(first, branch.count() - 1));
}

void Sequence::EraseInPage(SequenceNode*& node, IndexRange range) {
  constexpr size_t kNotWorthShrinking = 128;
  if (node->shared()) Replace(node, AsPage(node).Slice(0, node->count(), 0));
  SequencePage& page = AsPage(node);
  page.Erase(range.first, range.end());
  if (page.capacity() > kNotWorthShrinking && page.Used() < page.capacity() / 3) {
    Replace(node, page.Slice(0, page.count(), page.Used() * 3 / 2));
  }
}

void Sequence::MergeIfSparse(SequenceBranch& branch, size_t at) {
  const bool pages = branch[at].node->is_page();
  const size_t full = pages ? page_bytes_ : SequenceBranch::kFanout;
  const auto fill = [&](size_t child) {
    return pages ? AsPage(branch[child].node).Used() : branch[child].node->count();
  };
  if (fill(at) > full / 4) return;
  // The merged node keeps some room, or the next insertion would split it again.
  const size_t room = full * 3 / 4 - fill(at);
  if (at > 0 && fill(at - 1) <= room) {
    MergeWithNext(branch, at - 1);
  } else if (at + 1 < branch.count() && fill(at + 1) <= room) {
    MergeWithNext(branch, at);
  }
}

void Sequence::MergeWithNext(SequenceBranch& branch, size_t at) {
  auto& child = branch[at];
  SequenceNode* next = branch[at + 1].node;
  if (next->is_page()) {
    Replace(child.node, AsPage(child.node).Join(AsPage(next)));
  } else {
    WritableBranch(child.node).Append(AsBranch(next), 0, next->count());
  }
  child.items += branch[at + 1].items;
  branch.Remove(at + 1);
  memory_ -= next->OwnMemory();
  next->Release();
}

bool Sequence::FreeSome() {
  constexpr size_t kSlice = 8192;
  const size_t count = size() <= kSlice || root_->shared() ? size() : kSlice;
  Erase({size() - count, count});
  return size() == 0;
}

bool Sequence::PrefetchStep(int step) const {
  if (root_ == nullptr) return false;
  if (step == 0) return PrefetchBytes(root_, 2 * kCacheLine), true;
  if (!root_->is_page()) return false;
  const SequencePage& page = AsPage(root_);
  const std::string_view last = page.Item(page.count() - 1);
  PrefetchBytes(page.Item(0).data() - kCacheLine, 2 * kCacheLine);
  PrefetchBytes(last.data() + last.size() - kCacheLine, 2 * kCacheLine);
  return false;
}

SequenceBranch& Sequence::WritableBranch(SequenceNode*& node) {
  if (node->shared()) {
    auto* copy = new SequenceBranch;
    copy->Append(AsBranch(node), 0, node->count());
    Replace(node, copy);
  }
  return AsBranch(node);
}

SequenceNode* Sequence::Adopt(SequenceNode* node) {
  memory_ += node->OwnMemory();
  return node;
}

void Sequence::Replace(SequenceNode*& node, SequenceNode* with) {
  memory_ -= node->OwnMemory();
  node->Release();
  node = Adopt(with);
}

void Sequence::DropSubtree(SequenceNode* node) {
  memory_ -= node->SubtreeMemory();
  node->Release();
}

}  // namespace holdfast
