#include "storage/types/parts/member_directory.h"

#include <utility>

#include "base/page_set.h"

namespace holdfast {
namespace {

// Siblings merge when they hold no more than this together: far from where they would split again.
constexpr size_t kMergeAt = MemberSegment::kMaxMembers / 2;

}  // namespace

MemberDirectory::MemberDirectory(MemberSegment* only)
    : entries_{only}, members_(only->size()), segment_bytes_(only->MemoryUsage()) {}

MemberDirectory::MemberDirectory(std::vector<MemberSegment*> all)
    : entries_(std::move(all)),
      depth_(entries_[0]->depth()),
      deepest_(entries_.size()),
      members_(0),
      segment_bytes_(0) {
  for (const MemberSegment* segment : entries_) {
    members_ += segment->size();
    segment_bytes_ += segment->MemoryUsage();
  }
}

MemberDirectory::MemberDirectory(const MemberDirectory& other)
    : entries_(other.entries_),
      depth_(other.depth_),
      deepest_(other.deepest_),
      members_(other.members_),
      segment_bytes_(other.segment_bytes_) {
  const MemberSegment* previous = nullptr;
  for (MemberSegment* segment : entries_) {
    if (segment != std::exchange(previous, segment)) segment->Retain();
  }
}

size_t MemberDirectory::NextFilled(size_t index) const {
  do {
    index += RunOf(entries_[index]);
    if (index == entries_.size()) return 0;
  } while (entries_[index]->size() == 0);
  return index;
}

void MemberDirectory::Resize(int depth) {
  std::vector<MemberSegment*> resized(size_t{1} << depth);
  for (size_t i = 0; i < resized.size(); ++i) resized[i] = entries_[depth > depth_ ? i / 2 : i * 2];
  entries_ = std::move(resized);
  depth_ = depth;
  deepest_ = depth == 0 ? 1 : 0;
  for (size_t i = 1; i < entries_.size(); i += 2) {
    deepest_ += entries_[i] != entries_[i - 1] ? 2 : 0;
  }
}

void MemberDirectory::Split(uint64_t hash) {
  MemberSegment* full = entries_[IndexOf(hash)];
  if (full->depth() == depth_) Resize(depth_ + 1);
  const size_t half = RunOf(full) / 2;
  segment_bytes_ -= full->MemoryUsage();
  const auto [low, high] = full->Split();
  segment_bytes_ += low->MemoryUsage() + high->MemoryUsage();
  Point(IndexOf(hash) & ~half, low);
  Point(IndexOf(hash) | half, high);
  if (half == 1) deepest_ += 2;
}

void MemberDirectory::MergeAround(uint64_t hash) {
  while (depth_ != 0) {
    const size_t index = IndexOf(hash);
    MemberSegment* segment = entries_[index];
    if (segment->size() > kMergeAt / 2) return;
    MemberSegment* sibling = entries_[index ^ RunOf(segment)];
    if (sibling->depth() != segment->depth() || sibling->size() + segment->size() > kMergeAt)
      return;
    if (segment->depth() == depth_) deepest_ -= 2;
    segment_bytes_ -= segment->MemoryUsage() + sibling->MemoryUsage();
    MemberSegment* merged = segment->Merge(sibling);
    segment_bytes_ += merged->MemoryUsage();
    Point(index, merged);
    if (deepest_ == 0) Resize(depth_ - 1);
  }
}

void MemberDirectory::Vacate(const PageSet& pages, Portion portion) {
  pages.VacateContents(entries_);
  const IndexRange indexes = portion.Of(entries_.size());
  for (size_t i = indexes.first; i < indexes.end();) {
    const size_t length = RunOf(entries_[i]);
    const IndexRange run{i & ~(length - 1), length};
    Point(i, entries_[i]->Vacate(pages, portion.Within(entries_.size(), run)));
    i = run.end();
  }
}

bool MemberDirectory::FreeSome() {
  constexpr size_t kSegmentsAtOnce = 16;
  for (size_t freed = 0; !entries_.empty(); ++freed) {
    if (freed == kSegmentsAtOnce) return false;
    MemberSegment* last = entries_.back();
    entries_.resize(entries_.size() - RunOf(last));
    last->Release();
  }
  return true;
}

}  // namespace holdfast
