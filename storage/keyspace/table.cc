#include "storage/keyspace/table.h"

#include <algorithm>
#include <new>

#include "base/allocation.h"
#include "base/hash.h"
#include "base/page_set.h"
#include "base/result.h"

namespace holdfast {
namespace {

constexpr size_t kHeaderBytes = 16;
constexpr size_t kMinSegmentBytes = 128;
constexpr size_t kSplitSegmentBytes = 8192;
// Two neighbours with no more entries than this between them become one segment.
constexpr size_t kMergeSize = 256;
// An attempt to merge or shrink reads the whole segment and may fail, so not every erasure makes
// one.
constexpr size_t kTidyEvery = 16;

constexpr size_t CapacityOf(size_t bytes) { return (bytes - kHeaderBytes) / sizeof(uint64_t); }
constexpr size_t BytesOf(size_t capacity) { return kHeaderBytes + capacity * sizeof(uint64_t); }
constexpr size_t HomesOf(size_t capacity) {
  return capacity - Table::kCountedSlots - std::min<size_t>(capacity / 32, 6);
}
constexpr size_t MaxSize(size_t homes) { return homes * 7 / 8; }

}  // namespace

Table::Table() : directory_(1) {
  static_assert(sizeof(Segment) == kHeaderBytes);
  Build(0, 0, {}, kNever);
}

Table::~Table() {
  for (size_t i = 0; i < directory_.size(); i += size_t{1} << (depth_ - directory_[i].depth)) {
    Free(directory_[i]);
  }
}

uint64_t* Table::SlotOf(const Link& link, uint64_t hash, const Entry* entry) {
  uint64_t* slot = link.Seek(link.TagOf(hash));
  for (; EntryIn(*slot) != entry; ++slot) INVARIANT(*slot != kEmpty);
  return slot;
}

void Table::Fill(const Link& link, uint64_t& slot, uint64_t tag, Entry* entry) {
  const auto address = reinterpret_cast<uint64_t>(entry);
  INVARIANT(TagIn(address) == 0);
  slot = (tag << kTagShift) | address;
  if (const int64_t expiry = entry->NextExpiry(); expiry != kNever) {
    Segment& segment = link.segment();
    slot |= kTimed;
    ++timed_;
    ++segment.timed;
    segment.first_expiry = std::min(segment.first_expiry, expiry);
  }
}

void Table::PrefetchRoom(uint64_t hash) const {
  constexpr size_t kSlotsPerLine = 8;
  const Link& link = LinkFor(hash);
  Prefetch(&link.segment());
  const uint64_t* home = link.Home(link.TagOf(hash));
  for (size_t line = 0; line < 3; ++line) Prefetch(home + line * kSlotsPerLine);
}

void Table::Insert(uint64_t hash, Entry* entry) {
  for (;; Grow(hash)) {
    const Link& link = LinkFor(hash);
    if (link.segment().size >= MaxSize(link.homes)) continue;
    const uint64_t tag = link.TagOf(hash);
    uint64_t* slot = link.Seek(tag);
    uint64_t* gap = slot;
    while (*gap != kEmpty) ++gap;
    if (gap == &link.all().back()) continue;
    std::copy_backward(slot, gap, gap + 1);
    Fill(link, *slot, tag, entry);
    ++link.segment().size;
    ++size_;
    return;
  }
}

void Table::Replace(uint64_t hash, const Entry* old, Entry* entry) {
  const Link& link = LinkFor(hash);
  uint64_t& slot = *SlotOf(link, hash, old);
  if (slot & kTimed) {
    --timed_;
    --link.segment().timed;
  }
  Fill(link, slot, TagIn(slot), entry);
}

void Table::Erase(uint64_t hash, const Entry* entry) {
  const Link& link = LinkFor(hash);
  Segment& segment = link.segment();
  uint64_t* slot = SlotOf(link, hash, entry);
  timed_ -= *slot & kTimed;
  segment.timed -= *slot & kTimed;
  for (; slot[1] != kEmpty && link.Home(TagIn(slot[1])) <= slot; ++slot) slot[0] = slot[1];
  *slot = kEmpty;
  --size_;
  --segment.size;
  if (segment.size > kTidyEvery && segment.size % kTidyEvery != 0) return;
  if (segment.size <= kMergeSize / 2 && Merge(hash)) {
    while (Merge(hash)) {
    }
  } else if (segment.size < link.capacity / 4U && BytesOf(link.capacity) > kMinSegmentBytes) {
    Shrink(hash);
  }
}

void Table::AppendFilled(const Link& link, std::vector<uint64_t>& out) {
  out.reserve(out.size() + link.segment().size);
  for (const uint64_t slot : link.all()) {
    if (slot != kEmpty) out.push_back(slot);
  }
}

bool Table::Fit(std::span<const uint64_t> slots, size_t bytes) {
  const size_t homes = HomesOf(CapacityOf(bytes));
  if (slots.size() + slots.size() / 16 >= MaxSize(homes)) return false;
  size_t next = 0;
  for (const uint64_t slot : slots) next = std::max(next, (TagIn(slot) * homes) >> 16) + 1;
  return next < CapacityOf(bytes);
}

void Table::Build(uint64_t hash, int depth, std::span<const uint64_t> slots, int64_t first_expiry,
                  size_t min_bytes) {
  size_t bytes = SizeClass(std::max({kMinSegmentBytes, min_bytes, BytesOf(slots.size())}));
  while (!Fit(slots, bytes)) bytes = SizeClass(bytes + 1);
  INVARIANT(CapacityOf(bytes) <= UINT16_MAX);

  auto* segment = new (::operator new(bytes)) Segment{.first_expiry = first_expiry};
  const Link link{.slots = reinterpret_cast<uint64_t*>(segment + 1),
                  .capacity = static_cast<uint16_t>(CapacityOf(bytes)),
                  .homes = static_cast<uint16_t>(HomesOf(CapacityOf(bytes))),
                  .depth = static_cast<uint8_t>(depth)};
  std::fill_n(link.slots, link.capacity, kEmpty);
  uint64_t* next = link.slots;
  for (const uint64_t slot : slots) {
    next = std::max(next, link.Home(TagIn(slot)));
    *next++ = slot;
    segment->timed += slot & kTimed;
  }
  segment->size = static_cast<uint32_t>(slots.size());
  segment_bytes_ += bytes;
  ++segments_at_depth_[depth];
  std::fill_n(&directory_[IndexOf(link.FirstHash(hash))], size_t{1} << (depth_ - depth), link);
}

void Table::Free(const Link& link) {
  segment_bytes_ -= BytesOf(link.capacity);
  --segments_at_depth_[link.depth];
  ::operator delete(&link.segment());
}

void Table::Grow(uint64_t hash) {
  const Link link = LinkFor(hash);
  if (BytesOf(link.capacity) >= kSplitSegmentBytes) {
    Split(hash, link);
  } else {
    std::vector<uint64_t> slots;
    AppendFilled(link, slots);
    Build(hash, link.depth, slots, link.segment().first_expiry, BytesOf(link.capacity) + 1);
  }
  Free(link);
}

void Table::Split(uint64_t hash, const Link& link) {
  INVARIANT(link.depth < kMaxDepth);
  if (link.depth == depth_) {
    std::vector<Link> doubled(2 * directory_.size());
    for (size_t i = 0; i < doubled.size(); ++i) doubled[i] = directory_[i / 2];
    directory_ = std::move(doubled);
    ++depth_;
  }
  std::vector<uint64_t> slots;
  AppendFilled(link, slots);
  const auto upper = std::partition_point(slots.begin(), slots.end(),
                                          [](uint64_t slot) { return (slot >> 63) == 0; });
  // The halves' tags reach one bit further into the hash, and only the keys can give that bit.
  const Link half{.depth = static_cast<uint8_t>(link.depth + 1)};
  for (const uint64_t slot : slots) Prefetch(EntryIn(slot));
  for (uint64_t& slot : slots) {
    const uint64_t tag = half.TagOf(HashBytes(EntryIn(slot)->key()));
    slot = (tag << kTagShift) | (slot << 16 >> 16);
  }
  const uint64_t bit = uint64_t{1} << (63 - link.depth);
  const auto build = [&](uint64_t first_hash, std::span<uint64_t> part) {
    // Only entries whose old tags were equal can be out of order.
    for (size_t i = 1; i < part.size(); ++i) {
      for (size_t j = i; j > 0 && part[j] < part[j - 1]; --j) std::swap(part[j], part[j - 1]);
    }
    Build(first_hash, half.depth, part, link.segment().first_expiry);
  };
  build(hash & ~bit, {slots.begin(), upper});
  build(hash | bit, {upper, slots.end()});
}

void Table::Shrink(uint64_t hash) {
  const Link link = LinkFor(hash);
  std::vector<uint64_t> slots;
  AppendFilled(link, slots);
  const size_t bytes = std::max(kMinSegmentBytes, BytesOf(link.capacity) / 2);
  if (!Fit(slots, bytes)) return;
  Build(hash, link.depth, slots, link.segment().first_expiry, bytes);
  Free(link);
}

void Table::Vacate(uint64_t hash, const PageSet& pages) {
  Link link = LinkFor(hash);
  if (!pages.Has(&link.segment())) return;
  link.slots =
      reinterpret_cast<uint64_t*>(pages.Vacate(&link.segment(), BytesOf(link.capacity)) + 1);
  std::fill_n(&directory_[IndexOf(link.FirstHash(hash))], size_t{1} << (depth_ - link.depth), link);
}

bool Table::Merge(uint64_t hash) {
  const int depth = LinkFor(hash).depth;
  if (depth == 0) return false;
  const uint64_t bit = uint64_t{1} << (64 - depth);
  const Link lower = LinkFor(hash & ~bit);
  const Link upper = LinkFor(hash | bit);
  if (lower.depth != upper.depth || lower.segment().size + upper.segment().size > kMergeSize) {
    return false;
  }
  std::vector<uint64_t> slots;
  AppendFilled(lower, slots);
  AppendFilled(upper, slots);
  for (size_t i = 0; i < slots.size(); ++i) {
    const uint64_t tag = (i < lower.segment().size ? 0 : 0x8000) | (TagIn(slots[i]) >> 1);
    slots[i] = (tag << kTagShift) | (slots[i] << 16 >> 16);
  }
  // Keys that are deleted in the order of a scan leave the rest crowded at the segment's end, and
  // each merge with an empty neighbour doubles the room that they need.
  if (!Fit(slots, kSplitSegmentBytes)) return false;
  Build(hash, depth - 1, slots,
        std::min(lower.segment().first_expiry, upper.segment().first_expiry));
  Free(lower);
  Free(upper);
  if (segments_at_depth_[depth_] == 0) {
    std::vector<Link> halved(directory_.size() / 2);
    for (size_t i = 0; i < halved.size(); ++i) halved[i] = directory_[2 * i];
    directory_ = std::move(halved);
    --depth_;
  }
  return true;
}

template <typename Load>
uint64_t Table::Walk(uint64_t cursor, size_t count, uint64_t required, std::vector<Entry*>& out,
                     Load load) const {
  const size_t start = out.size();
  do {
    const Link& link = LinkFor(cursor);
    uint64_t last_tag = link.TagOf(cursor);
    const bool has_none = required != 0 && link.segment().timed == 0;
    const uint64_t* const end = &link.all().back();
    for (const uint64_t* slot = has_none ? end : link.Seek(last_tag); slot != end; ++slot) {
      if (*slot == kEmpty || (*slot & required) != required) continue;
      // A cursor cannot stand between two entries with one tag.
      if (out.size() - start >= count && TagIn(*slot) != last_tag) {
        return link.FirstHash(cursor) | (TagIn(*slot) << (kTagShift - link.depth));
      }
      last_tag = TagIn(*slot);
      load(EntryIn(*slot));
      out.push_back(EntryIn(*slot));
    }
    cursor = link.EndHash(cursor);
  } while (cursor != 0);
  return 0;
}

uint64_t Table::Scan(uint64_t cursor, size_t count, std::vector<Entry*>& out) const {
  return Walk(cursor, count, 0, out, [](const Entry* entry) { PrefetchAt(entry); });
}

uint64_t Table::Skim(uint64_t cursor, size_t count, bool only_timed,
                     std::vector<Entry*>& out) const {
  return Walk(cursor, count, only_timed ? kTimed : 0, out,
              [](const Entry* entry) { Prefetch(entry); });
}

uint64_t Table::ScanDue(uint64_t cursor, int64_t now_ms, std::vector<Entry*>& out) {
  const Link& link = LinkFor(cursor);
  Segment& segment = link.segment();
  if (segment.first_expiry > now_ms) return link.EndHash(cursor);
  const auto timed = [](uint64_t slot) { return slot != kEmpty && (slot & kTimed) != 0; };
  for (const uint64_t slot : link.all()) {
    if (timed(slot)) Prefetch(EntryIn(slot));
  }
  segment.first_expiry = kNever;
  for (const uint64_t slot : link.all()) {
    if (!timed(slot)) continue;
    if (const int64_t expiry = EntryIn(slot)->NextExpiry(); expiry <= now_ms) {
      out.push_back(EntryIn(slot));
    } else {
      segment.first_expiry = std::min(segment.first_expiry, expiry);
    }
  }
  return link.EndHash(cursor);
}

uint64_t Table::ScanTimed(uint64_t cursor, std::vector<Entry*>& out) const {
  const Link& link = LinkFor(cursor);
  if (link.segment().timed == 0) return link.EndHash(cursor);
  for (const uint64_t* slot = link.Seek(link.TagOf(cursor)); slot != &link.all().back(); ++slot) {
    if (*slot == kEmpty || (*slot & kTimed) == 0) continue;
    Prefetch(EntryIn(*slot));
    out.push_back(EntryIn(*slot));
  }
  return link.EndHash(cursor);
}

Entry* Table::Sample(Random& random) const {
  // Segments shrink and merge, so a good share of the slots is filled.
  while (size_ != 0) {
    const Link& link = LinkFor(random.Next());
    if (const uint64_t slot = link.slots[random.Below(link.capacity)]; slot != kEmpty) {
      return EntryIn(slot);
    }
  }
  return nullptr;
}

Entry* Table::SampleTimed(Random& random) const {
  if (timed_ == 0) return nullptr;
  uint64_t hash = random.Next();
  while (LinkFor(hash).segment().timed == 0) hash = LinkFor(hash).EndHash(hash);
  const Link& link = LinkFor(hash);
  for (size_t i = random.Below(link.capacity);; i = i + 1 == link.capacity ? 0 : i + 1) {
    if (link.slots[i] != kEmpty && (link.slots[i] & kTimed)) return EntryIn(link.slots[i]);
  }
}

}  // namespace holdfast
