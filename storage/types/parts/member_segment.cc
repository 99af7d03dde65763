#include "storage/types/parts/member_segment.h"

#include <algorithm>
#include <array>
#include <new>

#include "base/allocation.h"
#include "base/page_set.h"
#include "storage/types/parts/items.h"

namespace holdfast {
namespace {

// Up to here a walk over the records is quick enough to save the index's memory.
constexpr size_t kMaxUnindexed = 128;
constexpr size_t kMaxShortMember = 253;
constexpr size_t kLongRecordBody = sizeof(void*) + sizeof(uint64_t);

// A slot is 0, or a tag followed by a record's offset plus one. Removed records take at most a
// third of a segment's bytes, so offsets fit.
constexpr int kOffsetBits = 32 - MemberSegment::kTagBits;
static_assert(MemberSegment::kMaxMembers * (kMaxShortMember + 2) * 3 / 2 < (1U << kOffsetBits));

uint32_t TagIn(uint32_t slot) { return slot >> kOffsetBits; }
uint32_t OffsetIn(uint32_t slot) { return (slot & ((1U << kOffsetBits) - 1)) - 1; }

// So many tags in a row have their homes in a row.
constexpr uint32_t kRunOfTags = MemberSegment::kTags / 128;

// An index starts 62% full, and is replaced at 80%.
size_t SlotsFor(size_t members) { return members <= kMaxUnindexed ? 0 : members * 8 / 5; }
bool Crowded(size_t members, size_t slots) {
  return members > kMaxUnindexed && members * 5 > slots * 4;
}

}  // namespace

// The key and the value follow. Neither ever changes.
struct MemberSegment::LongMember {
  std::atomic<uint32_t> references;
  uint32_t key_size;
  size_t value_size;

  char* bytes() { return reinterpret_cast<char*>(this + 1); }
  size_t MemoryUsage() const { return AllocatedSize(sizeof(*this) + key_size + value_size); }
  void Release() {
    if (references.fetch_sub(1, std::memory_order_acq_rel) == 1) ::operator delete(this);
  }
};

MemberSegment* MemberSegment::Allocate(int depth, size_t slot_count, size_t record_bytes) {
  const size_t size =
      SizeClass(sizeof(MemberSegment) + slot_count * sizeof(uint32_t) + record_bytes);
  auto* segment = new (::operator new(size)) MemberSegment;
  segment->allocated_ = static_cast<uint32_t>(size);
  segment->slot_count_ = static_cast<uint16_t>(slot_count);
  segment->depth_ = depth;
  std::fill_n(segment->Slots(), slot_count, 0);
  return segment;
}

MemberSegment* MemberSegment::AllocateFor(int depth, size_t members, size_t record_bytes) {
  return Allocate(depth, SlotsFor(members), record_bytes);
}

MemberSegment* MemberSegment::MakeWith(MemberProbe& probe, std::string_view value) {
  return Allocate(0, 0, SizeFor(probe.key(), value))->Append(probe, value);
}

void MemberSegment::Release() {
  if (references_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  for (uint32_t at = Seek(0); long_bytes_ != 0; at = Next(at)) ReleaseRecord(at);
  ::operator delete(this);
}

MemberSegment* MemberSegment::Vacate(const PageSet& pages, Portion portion) {
  if (Shared()) return this;
  const IndexRange wanted = portion.Of(long_bytes_ != 0 ? size() : 0);
  for (uint32_t index = 0, at = Seek(0); index < wanted.end(); ++index, at = Next(at)) {
    uint8_t* record = Records() + at;
    if (index < wanted.first || record[0] != kLong || !pages.Has(LongOf(record))) continue;
    LongMember* member = LongOf(record);
    if (member->references.load(std::memory_order_acquire) != 1) continue;
    const void* moved =
        pages.Vacate(member, sizeof(*member) + member->key_size + member->value_size);
    std::memcpy(record + kRecordHeader, &moved, sizeof moved);
  }
  return pages.Vacate(this, allocated_);
}

// Gives up a reference, now that every record has been copied to other segments.
void MemberSegment::Retire() {
  if (!Shared()) {
    ::operator delete(this);
    return;
  }
  for (uint32_t at = Seek(0); long_bytes_ != 0 && at != kNone; at = Next(at)) {
    const uint8_t* record = Records() + at;
    if (record[0] == kLong) LongOf(record)->references.fetch_add(1, std::memory_order_relaxed);
  }
  Release();
}

uint32_t MemberSegment::SizeFor(std::string_view key, std::string_view value) {
  const size_t body = key.size() + value.size();
  return static_cast<uint32_t>(kRecordHeader + (body > kMaxShortMember ? kLongRecordBody : body));
}

MemberSegment::LongMember* MemberSegment::LongOf(const uint8_t* record) {
  void* address = nullptr;
  std::memcpy(&address, record + kRecordHeader, sizeof address);
  return static_cast<LongMember*>(address);
}

Member MemberSegment::LongAt(const uint8_t* record) {
  LongMember* member = LongOf(record);
  return {{member->bytes(), member->key_size},
          {member->bytes() + member->key_size, member->value_size}};
}

uint64_t MemberSegment::HashAt(uint32_t offset) const {
  const uint8_t* record = Records() + offset;
  if (record[0] != kLong) return HashBytes(At(offset).key);
  uint64_t hash = 0;
  std::memcpy(&hash, record + kRecordHeader + sizeof(void*), sizeof hash);
  return hash;
}

void MemberSegment::WriteRecord(uint32_t offset, MemberProbe& probe, std::string_view value) {
  const std::string_view key = probe.key();
  uint8_t* record = Records() + offset;
  char* bytes = reinterpret_cast<char*>(record) + kRecordHeader;
  if (key.size() + value.size() <= kMaxShortMember) {
    record[0] = static_cast<uint8_t>(key.size());
    record[1] = static_cast<uint8_t>(key.size() + value.size());
  } else {
    void* address = ::operator new(sizeof(LongMember) + key.size() + value.size());
    auto* member = new (address) LongMember{{1}, static_cast<uint32_t>(key.size()), value.size()};
    const uint64_t hash = probe.hash();
    record[0] = kLong;
    record[1] = kLongRecordBody;
    std::memcpy(bytes, &address, sizeof address);
    std::memcpy(bytes + sizeof address, &hash, sizeof hash);
    long_bytes_ += member->MemoryUsage();
    bytes = member->bytes();
  }
  key.copy(bytes, key.size());
  value.copy(bytes + key.size(), value.size());
}

void MemberSegment::ReleaseRecord(uint32_t offset) {
  const uint8_t* record = Records() + offset;
  if (record[0] != kLong) return;
  LongMember* member = LongOf(record);
  long_bytes_ -= member->MemoryUsage();
  member->Release();
}

// The runs are shuffled. Members that come in the order of their hashes, as from a scan or a dump
// of another map, would otherwise pile up at one end of the index.
inline uint32_t MemberSegment::HomeOf(uint32_t tag) const {
  constexpr uint32_t kStride = 79;  // Odd, and near the golden section of the number of runs.
  const uint32_t shuffled = (tag / kRunOfTags * kStride * kRunOfTags + tag % kRunOfTags) % kTags;
  return (shuffled * slot_count_) >> kTagBits;
}

inline bool MemberSegment::Holds(uint32_t offset, MemberProbe& probe) const {
  const uint8_t* record = Records() + offset;
  const std::string_view key = probe.key();
  if (record[0] >= kLong) {
    return record[0] == kLong && HashAt(offset) == probe.hash() && LongAt(record).key == key;
  }
  return IsSameMember({reinterpret_cast<const char*>(record) + kRecordHeader, record[0]}, key);
}

uint32_t MemberSegment::Find(MemberProbe& probe) const {
  if (!indexed()) {
    for (uint32_t at = 0; at < used_; at += RecordSize(at)) {
      if (Holds(at, probe)) return at;
    }
    return kNone;
  }
  const uint32_t tag = TagOf(probe.hash());
  for (uint32_t at = HomeOf(tag); Slots()[at] != 0; at = After(at)) {
    const uint32_t slot = Slots()[at];
    if (TagIn(slot) == tag && Holds(OffsetIn(slot), probe)) return OffsetIn(slot);
  }
  return kNone;
}

size_t MemberSegment::FindTags(uint32_t from, uint32_t to,
                               std::span<uint32_t, kMaxMembers> offsets) const {
  size_t found = 0;
  for (uint32_t end = 0; from < to; from = end) {
    end = std::min(to, (from / kRunOfTags + 1) * kRunOfTags);
    const uint32_t homes = HomeOf(end - 1) - HomeOf(from) + 1;
    for (uint32_t step = 0, at = HomeOf(from); step < slot_count_; ++step, at = After(at)) {
      const uint32_t slot = Slots()[at];
      if (slot == 0 && step >= homes) break;
      if (slot != 0 && TagIn(slot) >= from && TagIn(slot) < end) offsets[found++] = OffsetIn(slot);
    }
  }
  return found;
}

uint32_t MemberSegment::Pick(Random& random) const {
  if (!indexed()) {
    uint32_t at = Seek(0);
    for (uint64_t skip = random.Below(size_); skip != 0; --skip) at = Next(at);
    return at;
  }
  while (true) {
    if (const uint32_t slot = Slots()[random.Below(slot_count_)]; slot != 0) return OffsetIn(slot);
  }
}

void MemberSegment::Index(uint32_t tag, uint32_t offset) {
  uint32_t at = HomeOf(tag);
  while (Slots()[at] != 0) at = After(at);
  Slots()[at] = (tag << kOffsetBits) | (offset + 1);
}

// Later slots move back into the hole, unless that would put them before their homes.
void MemberSegment::Unindex(uint32_t offset) {
  uint32_t* slots = Slots();
  uint32_t hole = HomeOf(TagOf(HashAt(offset)));
  while (OffsetIn(slots[hole]) != offset) hole = After(hole);
  for (uint32_t at = After(hole); slots[at] != 0; at = After(at)) {
    const uint32_t home = HomeOf(TagIn(slots[at]));
    const bool stays = hole < at ? hole < home && home <= at : hole < home || home <= at;
    if (stays) continue;
    slots[hole] = slots[at];
    hole = at;
  }
  slots[hole] = 0;
}

// A segment that is not shared and has the room, with every record at the offset that it had.
MemberSegment* MemberSegment::Writable(size_t more_members, size_t more_bytes) {
  const size_t members = size_ + more_members;
  const size_t bytes = used_ + more_bytes;
  const bool crowded = Crowded(members, slot_count_);
  if (!crowded && bytes <= Capacity() && !Shared()) return this;

  const size_t slack = indexed() ? bytes / 16 : 0;
  MemberSegment* copy = Allocate(depth(), crowded ? SlotsFor(members) : slot_count_, bytes + slack);
  std::memcpy(copy->Records(), Records(), used_);
  copy->used_ = used_;
  copy->size_ = size_;
  copy->long_bytes_ = long_bytes_;
  copy->removed_bytes_ = removed_bytes_;
  if (!crowded) {
    std::copy_n(Slots(), slot_count_, copy->Slots());
  } else if (indexed()) {
    for (const uint32_t slot : std::span(Slots(), slot_count_)) {
      if (slot != 0) copy->Index(TagIn(slot), OffsetIn(slot));
    }
  } else {
    for (uint32_t at = Seek(0); at != kNone; at = Next(at)) copy->Index(TagOf(HashAt(at)), at);
  }
  Retire();
  return copy;
}

void MemberSegment::Adopt(const MemberSegment& from, uint32_t offset, uint64_t hash) {
  const uint8_t* record = from.Records() + offset;
  std::memcpy(Records() + used_, record, from.RecordSize(offset));
  if (record[0] == kLong) long_bytes_ += LongOf(record)->MemoryUsage();
  if (indexed()) Index(TagOf(hash), used_);
  used_ += from.RecordSize(offset);
  ++size_;
}

void MemberSegment::AdoptAll(MemberSegment* from) {
  for (uint32_t at = from->Seek(0); at != kNone; at = from->Next(at)) {
    Adopt(*from, at, indexed() ? from->HashAt(at) : 0);
  }
  from->Retire();
}

// Rebuilds the segment if much of it is unused.
MemberSegment* MemberSegment::Tidied() {
  constexpr size_t kTrifle = 32;
  if (size_t{removed_bytes_} * 3 <= used_ && Capacity() <= 2 * LiveBytes() + kTrifle &&
      slot_count_ <= 4 * size()) {
    return this;
  }
  MemberSegment* rebuilt = AllocateFor(depth(), size_, LiveBytes());
  rebuilt->AdoptAll(this);
  return rebuilt;
}

MemberSegment* MemberSegment::Append(MemberProbe& probe, std::string_view value) {
  const uint32_t record_size = SizeFor(probe.key(), value);
  MemberSegment* self = Writable(1, record_size);
  self->WriteRecord(self->used_, probe, value);
  if (self->indexed()) self->Index(self->TagOf(probe.hash()), self->used_);
  self->used_ += record_size;
  ++self->size_;
  return self;
}

MemberSegment* MemberSegment::Replace(uint32_t offset, MemberProbe& probe, std::string_view value) {
  const uint32_t old_size = RecordSize(offset);
  const uint32_t new_size = SizeFor(probe.key(), value);
  if (new_size != old_size && depth_ != 0) return Remove(offset)->Append(probe, value);

  MemberSegment* self = Writable(0, new_size - std::min(new_size, old_size));
  self->ReleaseRecord(offset);
  if (new_size == old_size) {
    self->WriteRecord(offset, probe, value);
    return self;
  }
  uint8_t* record = self->Records() + offset;
  std::memmove(record + new_size, record + old_size, self->used_ - offset - old_size);
  self->used_ += new_size - old_size;
  for (uint32_t& slot : std::span(self->Slots(), self->slot_count_)) {
    slot += slot != 0 && OffsetIn(slot) > offset ? new_size - old_size : 0;
  }
  self->WriteRecord(offset, probe, value);
  return self->Tidied();
}

MemberSegment* MemberSegment::Remove(uint32_t offset) {
  MemberSegment* self = Writable(0, 0);
  if (self->indexed()) self->Unindex(offset);
  self->ReleaseRecord(offset);
  self->Records()[offset] = kRemoved;
  self->removed_bytes_ += self->RecordSize(offset);
  --self->size_;
  return self->Tidied();
}

std::pair<MemberSegment*, MemberSegment*> MemberSegment::Split() {
  const auto side_of = [this](uint64_t hash) { return (hash << depth_) >> 63; };
  std::array<uint64_t, kMaxMembers> hashes;
  std::array<size_t, 2> members = {};
  std::array<size_t, 2> bytes = {};
  size_t count = 0;
  for (uint32_t at = Seek(0); at != kNone; at = Next(at), ++count) {
    hashes[count] = HashAt(at);
    ++members[side_of(hashes[count])];
    bytes[side_of(hashes[count])] += RecordSize(at);
  }
  const std::array<MemberSegment*, 2> sides = {AllocateFor(depth() + 1, members[0], bytes[0]),
                                               AllocateFor(depth() + 1, members[1], bytes[1])};
  count = 0;
  for (uint32_t at = Seek(0); at != kNone; at = Next(at), ++count) {
    sides[side_of(hashes[count])]->Adopt(*this, at, hashes[count]);
  }
  Retire();
  return {sides[0], sides[1]};
}

MemberSegment* MemberSegment::Merge(MemberSegment* sibling) {
  MemberSegment* merged =
      AllocateFor(depth() - 1, size() + sibling->size(), LiveBytes() + sibling->LiveBytes());
  merged->AdoptAll(this);
  merged->AdoptAll(sibling);
  return merged;
}

}  // namespace holdfast
