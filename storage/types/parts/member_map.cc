#include "storage/types/parts/member_map.h"

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_set>
#include <vector>

#include "base/page_set.h"
#include "base/prefetch.h"
#include "storage/types/parts/member_directory.h"

namespace holdfast {
namespace {

constexpr uint32_t kNone = MemberSegment::kNone;
// Up to here a walk over the members is quick, and so is moving them.
constexpr size_t kMaxPackedMembers = 128;
constexpr size_t kMaxPackedBytes = 4096;
// A scan cursor is the first bits of a hash. It fits a signed integer and a double, for clients.
constexpr int kCursorShift = 16;

size_t FirstBits(uint64_t hash, int depth) { return (hash >> 1) >> (63 - depth); }

// Empty segments of the least depth at which each has room for its share of the members.
std::vector<MemberSegment*> SegmentsFor(std::span<const Member> members,
                                        std::span<MemberProbe> probes) {
  struct Share {
    size_t members = 0;
    size_t bytes = 0;
  };
  const auto fits = [](Share share) { return share.members <= MemberSegment::kMaxMembers; };
  for (int depth = std::bit_width((members.size() - 1) / MemberSegment::kMaxMembers);; ++depth) {
    std::vector<Share> shares(size_t{1} << depth);
    for (size_t i = 0; i < members.size(); ++i) {
      Share& share = shares[FirstBits(probes[i].hash(), depth)];
      ++share.members;
      share.bytes += MemberSegment::SizeFor(members[i].key, members[i].value);
    }
    if (!std::ranges::all_of(shares, fits)) continue;
    std::vector<MemberSegment*> segments;
    segments.reserve(shares.size());
    for (const Share share : shares) {
      segments.push_back(MemberSegment::AllocateFor(depth, share.members, share.bytes));
    }
    return segments;
  }
}

}  // namespace

MemberMap::MemberMap(std::span<const Member> members) {
  if (members.size() <= kMaxPackedMembers) {
    for (const Member& member : members) Insert(member.key, member.value);
    return;
  }
  std::vector<MemberProbe> probes;
  probes.reserve(members.size());
  for (const Member& member : members) probes.emplace_back(member.key);
  std::vector<MemberSegment*> segments = SegmentsFor(members, probes);
  const int depth = segments[0]->depth();
  for (size_t i = 0; i < members.size(); ++i) {
    MemberSegment*& segment = segments[FirstBits(probes[i].hash(), depth)];
    segment = segment->Append(probes[i], members[i].value);
  }
  if (depth == 0) {
    SetRoot(segments[0]);
  } else {
    SetRoot(new MemberDirectory(std::move(segments)));
  }
}

MemberMap::MemberMap(const MemberMap& other) : root_(other.root_) {
  if (big()) {
    SetRoot(new MemberDirectory(other.directory()));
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
    const std::unique_ptr<MemberDirectory> old(&directory());
    SetRoot(new MemberDirectory(std::move(*old)));
  }
  directory().Vacate(pages, portion);
}

bool MemberMap::FreeSome() {
  if (big()) {
    if (!directory().FreeSome()) return false;
    delete &directory();
  } else if (is_packed()) {
    PackedItems::Free()(PackedRoot());
  } else if (!empty()) {
    only_segment()->Release();
  }
  SetRoot(static_cast<MemberSegment*>(nullptr));
  return true;
}

void MemberMap::Prefetch() const {
  if (!empty()) PrefetchBytes(address(), 2 * kCacheLine);
}

size_t MemberMap::UnpackedSize() const {
  if (big()) return directory().members();
  return empty() ? 0 : only_segment()->size();
}

size_t MemberMap::UnpackedMemoryUsage() const {
  if (!big()) return empty() ? 0 : only_segment()->MemoryUsage();
  return directory().MemoryUsage();
}

MemberSegment* MemberMap::SegmentAt(size_t index) const {
  return big() ? directory().At(index) : only_segment();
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
  directory().Replace(probe.hash(), old, old_usage, now);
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
  if (big()) directory().CountAdded();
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
    directory().CountErased();
    MergeAround(probe.hash());
  }
  return true;
}

void MemberMap::Split(uint64_t hash) {
  if (!big()) SetRoot(new MemberDirectory(only_segment()));
  directory().Split(hash);
}

void MemberMap::MergeAround(uint64_t hash) {
  MemberDirectory& all = directory();
  all.MergeAround(hash);
  if (all.depth() != 0) return;
  SetRoot(all.At(0));
  delete &all;
}

void MemberMap::SetRoot(PackedItems::Owner items, Form form) {
  if (items == nullptr) form = kOneSegment;
  SetRoot(items.release(), form);
}

void MemberMap::Take(MemberMap& from, std::span<char> room) {
  *this = std::move(from);
  if (is_packed()) PackedItems::Embed(root_, room);
}

PackedItems::Place MemberMap::FindPacked(std::string_view key) const {
  const auto is_key = [key](std::string_view item) { return IsSameMember(item, key); };
  return form() == kPackedPairs ? PackedRoot()->Find<2>(is_key) : PackedRoot()->Find(is_key);
}

void MemberMap::Splice(PackedItems::Place at, size_t erased,
                       std::initializer_list<ItemParts> added) {
  PackedItems::Owner items(PackedRoot());
  PackedItems::Splice(items, at, erased, added);
  SetRoot(std::move(items), form());
}

std::optional<bool> MemberMap::PutPacked(std::string_view key, std::string_view value,
                                         bool overwrite) {
  const PackedItems* items = PackedRoot();
  const PackedItems::Place at = items == nullptr ? PackedItems::Place() : FindPacked(key);
  const bool found = items != nullptr && at.index != items->size();
  if (found && !overwrite) return false;
  if (key.size() > PackedItems::kMaxItemBytes || value.size() > PackedItems::kMaxItemBytes) {
    return std::nullopt;
  }
  if (items == nullptr) {
    SetRoot(address(), overwrite || !value.empty() ? kPackedPairs : kPackedKeys);
  } else if (items->bytes() + key.size() + value.size() > kMaxPackedBytes ||
             (!found && size() == kMaxPackedMembers) || (form() == kPackedKeys && !value.empty())) {
    return std::nullopt;
  }
  if (form() == kPackedKeys) {
    if (!found) Splice(at, 0, {{key}});
  } else if (found) {
    Splice(items->After(at), 1, {{value}});
  } else {
    Splice(at, 0, {{key}, {value}});
  }
  return !found;
}

void MemberMap::Unpack() {
  MemberSegment* segment = nullptr;
  for (const Member member : *this) {
    MemberProbe probe(member.key);
    segment = segment == nullptr ? MemberSegment::MakeWith(probe, member.value)
                                 : segment->Append(probe, member.value);
  }
  Clear();
  SetRoot(segment);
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
  const size_t next = big() ? directory().NextFilled(index) : 0;
  return next == 0 ? end() : From(next << Iterator::kOffsetBits);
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
