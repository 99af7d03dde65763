#include "storage/types/parts/member_map.h"

#include <algorithm>
#include <array>
#include <unordered_set>
#include <vector>

#include "base/allocation.h"
#include "base/page_set.h"
#include "base/prefetch.h"

namespace holdfast {
namespace {

constexpr uint32_t kNone = MemberSegment::kNone;
// Siblings merge when they hold no more than this together: far from where they would split again.
constexpr size_t kMergeAt = MemberSegment::kMaxMembers / 2;
// A scan cursor is the first bits of a hash. It fits a signed integer and a double, for clients.
constexpr int kCursorShift = 16;

}  // namespace

// Entry i is the segment for hashes whose first `depth` bits are i. A segment of lesser depth fills
// a run of entries, which hold one reference between them.
struct MemberMap::Directory {
  std::vector<MemberSegment*> entries;
  int depth = 0;
  size_t deepest = 1;  // The number of segments that are as deep as the directory.
  size_t members = 0;
  size_t segment_bytes = 0;

  size_t IndexOf(uint64_t hash) const { return (hash >> 1) >> (63 - depth); }
  size_t RunOf(const MemberSegment* segment) const {
    return size_t{1} << (depth - segment->depth());
  }
  void Point(size_t index, MemberSegment* segment) {
    std::fill_n(&entries[index & ~(RunOf(segment) - 1)], RunOf(segment), segment);
  }
  void Resize(int new_depth) {
    std::vector<MemberSegment*> resized(size_t{1} << new_depth);
    for (size_t i = 0; i < resized.size(); ++i) {
      resized[i] = entries[new_depth > depth ? i / 2 : i * 2];
    }
    entries = std::move(resized);
    depth = new_depth;
    deepest = depth == 0 ? 1 : 0;
    for (size_t i = 1; i < entries.size(); i += 2) deepest += entries[i] != entries[i - 1] ? 2 : 0;
  }
};

MemberMap::MemberMap(const MemberMap& other) : root_(other.root_) {
  if (big()) {
    auto* copy = new Directory(other.directory());
    SetRoot(copy);
    const MemberSegment* previous = nullptr;
    for (MemberSegment* segment : copy->entries) {
      if (segment != std::exchange(previous, segment)) segment->Retain();
    }
  } else if (is_packed()) {
    SetRoot(PackedItems::Copy(other.packed()), form());
  } else if (!empty()) {
    only_segment()->Retain();
  }
}

void MemberMap::Clear() {
  while (!FreeSome()) {
  }
}

void MemberMap::Vacate(const PageSet& pages, Portion portion) {
  if (empty() || is_packed()) return;
  if (!big()) return SetRoot(only_segment()->Vacate(pages, portion));
  if (pages.Has(&directory())) {
    const std::unique_ptr<Directory> old(&directory());
    SetRoot(new Directory(std::move(*old)));
  }
  Directory& all = directory();
  pages.VacateContents(all.entries);
  const IndexRange indexes = portion.Of(all.entries.size());
  for (size_t i = indexes.first; i < indexes.end();) {
    const size_t length = all.RunOf(all.entries[i]);
    const IndexRange run{i & ~(length - 1), length};
    all.Point(i, all.entries[i]->Vacate(pages, portion.Within(all.entries.size(), run)));
    i = run.end();
  }
}

bool MemberMap::FreeSome() {
  constexpr size_t kSegmentsAtOnce = 16;
  if (big()) {
    std::vector<MemberSegment*>& entries = directory().entries;
    for (size_t freed = 0; !entries.empty(); ++freed) {
      if (freed == kSegmentsAtOnce) return false;
      MemberSegment* last = entries.back();
      entries.resize(entries.size() - directory().RunOf(last));
      last->Release();
    }
    delete &directory();
  } else if (is_packed()) {
    PackedItems::Free()(PackedRoot());
  } else if (!empty()) {
    only_segment()->Release();
  }
  root_ = {.mark = root_.mark};
  return true;
}

void MemberMap::Prefetch() const {
  if (!empty()) PrefetchBytes(address(), 2 * kCacheLine);
}

size_t MemberMap::UnpackedSize() const {
  if (big()) return directory().members;
  return empty() ? 0 : only_segment()->size();
}

size_t MemberMap::UnpackedMemoryUsage() const {
  if (!big()) return empty() ? 0 : only_segment()->MemoryUsage();
  return AllocatedSize(sizeof(Directory)) + directory().segment_bytes +
         AllocatedSize(directory().entries.capacity() * sizeof(void*));
}

MemberSegment* MemberMap::SegmentAt(size_t index) const {
  return big() ? directory().entries[index] : only_segment();
}

MemberSegment* MemberMap::SegmentFor(MemberProbe& probe) const {
  return SegmentAt(big() ? directory().IndexOf(probe.hash()) : 0);
}

std::optional<std::string_view> MemberMap::Find(std::string_view key) const {
  if (empty()) return std::nullopt;
  if (is_packed()) {
    const PackedItems::Place at = FindPacked(key);
    if (at.index == PackedRoot()->size()) return std::nullopt;
    return PackedAt(at).value;
  }
  MemberProbe probe(key);
  const MemberSegment* segment = SegmentFor(probe);
  const uint32_t offset = segment->Find(probe);
  if (offset == kNone) return std::nullopt;
  return segment->At(offset).value;
}

// A random hash favours the members of sparse segments, so a segment is then accepted in proportion
// to its density, up to one and a half times the mean.
Member MemberMap::Pick(Random& random) const {
  if (is_packed()) return PackedAt(PackedRoot()->PlaceOf(random.Below(size()) * Stride()));
  while (true) {
    const MemberSegment* segment = SegmentAt(big() ? directory().IndexOf(random.Next()) : 0);
    if (!big() || random.Below(size() + size() / 2) < segment->size() << segment->depth()) {
      return segment->At(segment->Pick(random));
    }
  }
}

void MemberMap::Sample(size_t count, Random& random, const Visit& visit) const {
  // A pick costs about as much as stepping over this many members.
  constexpr size_t kPickCost = 16;
  if (!is_packed() && count * kPickCost < size()) {
    std::unordered_set<const char*> picked;
    while (picked.size() < count) {
      const Member member = Pick(random);
      if (picked.insert(member.key.data()).second) visit(member);
    }
    return;
  }
  size_t left = size();
  for (Iterator at = begin(); count != 0; ++at, --left) {
    if (random.Below(left) >= count) continue;
    visit(*at);
    --count;
  }
}

void MemberMap::Install(MemberProbe& probe, const MemberSegment* old, size_t old_usage,
                        MemberSegment* now) {
  if (!big()) {
    SetRoot(now);
    return;
  }
  directory().segment_bytes += now->MemoryUsage() - old_usage;
  if (now != old) directory().Point(directory().IndexOf(probe.hash()), now);
}

bool MemberMap::Put(std::string_view key, std::string_view value, bool overwrite) {
  if (is_packed() || empty()) {
    if (const std::optional<bool> added = PutPacked(key, value, overwrite)) return *added;
    Unpack();
  }
  MemberProbe probe(key);
  if (empty()) {
    SetRoot(MemberSegment::MakeWith(probe, value));
    return true;
  }
  MemberSegment* segment = SegmentFor(probe);
  if (const uint32_t offset = segment->Find(probe); offset != kNone) {
    const size_t usage = segment->MemoryUsage();
    if (overwrite) Install(probe, segment, usage, segment->Replace(offset, probe, value));
    return false;
  }
  for (; segment->size() == MemberSegment::kMaxMembers; segment = SegmentFor(probe)) {
    Split(probe.hash());
  }
  const size_t usage = segment->MemoryUsage();
  Install(probe, segment, usage, segment->Append(probe, value));
  if (big()) ++directory().members;
  return true;
}

bool MemberMap::Erase(std::string_view key) {
  if (empty()) return false;
  if (is_packed()) {
    const PackedItems::Place at = FindPacked(key);
    if (at.index == PackedRoot()->size()) return false;
    Splice(at, Stride(), {});
    return true;
  }
  MemberProbe probe(key);
  MemberSegment* segment = SegmentFor(probe);
  const uint32_t offset = segment->Find(probe);
  if (offset == kNone) return false;
  if (size() == 1) {
    Clear();
    return true;
  }
  const size_t usage = segment->MemoryUsage();
  Install(probe, segment, usage, segment->Remove(offset));
  if (big()) {
    --directory().members;
    MergeAround(probe.hash());
  }
  return true;
}

void MemberMap::Split(uint64_t hash) {
  if (!big()) {
    auto* made = new Directory{
        .entries = {only_segment()}, .members = size(), .segment_bytes = MemoryUsage()};
    SetRoot(made);
  }
  Directory& all = directory();
  MemberSegment* full = all.entries[all.IndexOf(hash)];
  if (full->depth() == all.depth) all.Resize(all.depth + 1);
  const size_t half = all.RunOf(full) / 2;
  all.segment_bytes -= full->MemoryUsage();
  const auto [low, high] = full->Split();
  all.segment_bytes += low->MemoryUsage() + high->MemoryUsage();
  all.Point(all.IndexOf(hash) & ~half, low);
  all.Point(all.IndexOf(hash) | half, high);
  if (half == 1) all.deepest += 2;
}

void MemberMap::MergeAround(uint64_t hash) {
  Directory& all = directory();
  while (all.depth != 0) {
    const size_t index = all.IndexOf(hash);
    MemberSegment* segment = all.entries[index];
    if (segment->size() > kMergeAt / 2) return;
    MemberSegment* sibling = all.entries[index ^ all.RunOf(segment)];
    if (sibling->depth() != segment->depth() || sibling->size() + segment->size() > kMergeAt)
      return;
    if (segment->depth() == all.depth) all.deepest -= 2;
    all.segment_bytes -= segment->MemoryUsage() + sibling->MemoryUsage();
    MemberSegment* merged = segment->Merge(sibling);
    all.segment_bytes += merged->MemoryUsage();
    all.Point(index, merged);
    if (all.deepest == 0) all.Resize(all.depth - 1);
  }
  SetRoot(all.entries[0]);
  delete &all;
}

MemberMap::Iterator MemberMap::From(uint64_t position) const {
  if (empty()) return end();
  const size_t index = position >> Iterator::kOffsetBits;
  const auto offset = static_cast<uint32_t>(position & ((1U << Iterator::kOffsetBits) - 1));
  if (is_packed()) return FromPacked({static_cast<uint32_t>(index), offset});
  Iterator found;
  found.map_ = this;
  found.index_ = index;
  found.segment_ = SegmentAt(index);
  found.offset_ = found.segment_->Seek(offset);
  return found.offset_ == kNone ? After(found.index_) : found;
}

// The first member of the segments after the one whose run starts at `index`.
MemberMap::Iterator MemberMap::After(size_t index) const {
  if (!big()) return end();
  const Directory& all = directory();
  do {
    index += all.RunOf(all.entries[index]);
    if (index == all.entries.size()) return end();
  } while (all.entries[index]->size() == 0);
  return From(index << Iterator::kOffsetBits);
}

// Members are visited by rising hash, an order that no split or merge changes.
uint64_t MemberMap::Scan(uint64_t cursor, size_t count, const Visit& visit) const {
  constexpr size_t kTags = MemberSegment::kTags;
  if (empty() || is_packed()) {
    for (const Member member : *this) visit(member);
    return 0;
  }
  uint64_t hash = cursor << kCursorShift;
  size_t visited = 0;
  do {
    const MemberSegment* segment = SegmentAt(big() ? directory().IndexOf(hash) : 0);
    const uint32_t from = segment->TagOf(hash);
    uint32_t to = kTags;
    if (segment->indexed()) {
      const size_t wanted = std::min(count - visited, segment->size());
      to = static_cast<uint32_t>(std::min(kTags, from + wanted * kTags / segment->size() + 1));
      std::array<uint32_t, MemberSegment::kMaxMembers> offsets;
      const size_t found = segment->FindTags(from, to, offsets);
      for (size_t i = 0; i < found; ++i) visit(segment->At(offsets[i]));
      visited += found;
    } else {
      for (uint32_t at = segment->Seek(0); at != kNone; at = segment->Next(at)) {
        visit(segment->At(at));
      }
      visited += segment->size();
    }
    const int below_tag = 64 - MemberSegment::kTagBits - segment->depth();
    hash = ((hash >> below_tag) + (to - from)) << below_tag;
  } while (hash != 0 && visited < count);
  return hash >> kCursorShift;
}

void MemberMap::VisitNear(uint64_t hash, const Visit& visit) const {
  Scan(hash >> kCursorShift, 0, visit);
}

uint64_t MemberMap::VisitSlice(uint64_t position, const Visit& visit) const {
  constexpr size_t kSliceBytes = size_t{32} << 10;
  Iterator at = From(position);
  for (size_t bytes = 0; at != end() && bytes < kSliceBytes; ++at) {
    const Member member = *at;
    visit(member);
    bytes += member.key.size() + member.value.size() + sizeof(member);
  }
  return at.position();
}

}  // namespace holdfast
