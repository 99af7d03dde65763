#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/allocation.h"
#include "storage/types/parts/member_segment.h"

namespace holdfast {

// The segments of a big MemberMap, found by the first bits of a key's hash (extendible hashing).
//
// Entry i is the segment for hashes whose first depth() bits are i. A segment of lesser depth fills
// a run of entries, which hold one reference between them. A copy shares the segments. One thread
// at a time uses a directory, but its copies may be on other threads.
class MemberDirectory {
 public:
  // Takes over the reference to `only`.
  explicit MemberDirectory(MemberSegment* only);
  // The same for two or more segments of one depth, one for each entry.
  explicit MemberDirectory(std::vector<MemberSegment*> all);
  MemberDirectory(const MemberDirectory& other);
  MemberDirectory(MemberDirectory&& other) noexcept = default;

  int depth() const { return depth_; }
  size_t members() const { return members_; }
  size_t MemoryUsage() const {
    return AllocatedSize(sizeof(*this)) + segment_bytes_ +
           AllocatedSize(entries_.capacity() * sizeof(void*));
  }

  size_t IndexOf(uint64_t hash) const { return (hash >> 1) >> (63 - depth_); }
  MemberSegment* At(size_t index) const { return entries_[index]; }
  // Where the next segment with members starts, after the run that starts at `index`. 0 if none.
  size_t NextFilled(size_t index) const;

  // A write has turned `old`, the segment for `hash`, into `now`. `old` may have been freed.
  void Replace(uint64_t hash, const MemberSegment* old, size_t old_usage, MemberSegment* now) {
    segment_bytes_ += now->MemoryUsage() - old_usage;
    if (now != old) Point(IndexOf(hash), now);
  }
  void CountAdded() { ++members_; }
  void CountErased() { --members_; }
  // Halves the segment for `hash`.
  void Split(uint64_t hash);
  // Merges the segment for `hash` with its sibling for as long as both are sparse.
  void MergeAround(uint64_t hash);

  // As Object's, but the directory itself stays where it is.
  void Vacate(const PageSet& pages, Portion portion);
  // Releases some segments, and returns true once none is left. The destructor releases none.
  bool FreeSome();

 private:
  size_t RunOf(const MemberSegment* segment) const {
    return size_t{1} << (depth_ - segment->depth());
  }
  void Point(size_t index, MemberSegment* segment) {
    std::fill_n(&entries_[index & ~(RunOf(segment) - 1)], RunOf(segment), segment);
  }
  void Resize(int depth);

  std::vector<MemberSegment*> entries_;
  int depth_ = 0;
  size_t deepest_ = 1;  // The number of segments that are as deep as the directory.
  size_t members_;
  size_t segment_bytes_;
};

}  // namespace holdfast
