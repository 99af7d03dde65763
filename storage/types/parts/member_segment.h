// The piece that a MemberMap is made of. Nothing else uses it.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "base/allocation.h"
#include "base/hash.h"
#include "base/random.h"
#include "storage/types/parts/portion.h"

namespace holdfast {

class PageSet;

// A key and its value, good until their map is next written.
struct Member {
  std::string_view key;
  std::string_view value;
};

// A key that is being looked for. It is hashed at most once, and in a small map not at all.
class MemberProbe {
 public:
  explicit MemberProbe(std::string_view key) : key_(key) {}

  std::string_view key() const { return key_; }
  uint64_t hash() {
    if (hash_ == 0) hash_ = HashBytes(key_);
    return hash_;
  }

 private:
  std::string_view key_;
  uint64_t hash_ = 0;
};

// Up to kMaxMembers members whose hashes start with the same depth() bits, in one allocation: this
// header, an index with linear probing unless the members are few, and their records in the order
// of arrival. A record is named by its offset.
//
// A record is the key's size (1 byte), the size of the rest (1 byte), the key and the value. A long
// member has an allocation of its own, which copies share; its record holds its address and hash.
//
// The functions that return a segment use up the caller's reference to this one, and copy it if it
// is shared. So any number of threads may each hold a reference.
class MemberSegment {
 public:
  static constexpr size_t kMaxMembers = 512;
  static constexpr uint32_t kNone = UINT32_MAX;
  // The index knows a member by its tag: this many bits of its hash, after the first depth().
  static constexpr int kTagBits = 14;
  static constexpr uint32_t kTags = 1U << kTagBits;

  static MemberSegment* MakeWith(MemberProbe& probe, std::string_view value);
  // An empty one, to which so many members can be appended without moving it. `record_bytes` is
  // the sum of their SizeFor.
  static MemberSegment* AllocateFor(int depth, size_t members, size_t record_bytes);
  static uint32_t SizeFor(std::string_view key, std::string_view value);
  void Retain() { references_.fetch_add(1, std::memory_order_relaxed); }
  void Release();

  size_t size() const { return size_; }
  int depth() const { return static_cast<int>(depth_); }
  bool indexed() const { return slot_count_ != 0; }
  size_t MemoryUsage() const { return AllocatedSize(allocated_) + long_bytes_; }

  uint32_t Find(MemberProbe& probe) const;
  Member At(uint32_t offset) const {
    const uint8_t* record = Records() + offset;
    if (record[0] == kLong) return LongAt(record);
    const char* key = reinterpret_cast<const char*>(record) + kRecordHeader;
    return {{key, record[0]}, {key + record[0], static_cast<size_t>(record[1] - record[0])}};
  }
  // The first record from `offset` on that has not been removed, or kNone.
  uint32_t Seek(uint32_t offset) const {
    while (offset < used_ && Records()[offset] == kRemoved) offset += RecordSize(offset);
    return offset < used_ ? offset : kNone;
  }
  uint32_t Next(uint32_t offset) const { return Seek(offset + RecordSize(offset)); }
  // The segment is not empty.
  uint32_t Pick(Random& random) const;
  uint32_t TagOf(uint64_t hash) const {
    return static_cast<uint32_t>((hash << depth_) >> (64 - kTagBits));
  }
  // Finds the records of an indexed segment whose tags are in [from, to), and returns how many.
  size_t FindTags(uint32_t from, uint32_t to, std::span<uint32_t, kMaxMembers> offsets) const;

  // The key is absent, and there is room for one more.
  [[nodiscard]] MemberSegment* Append(MemberProbe& probe, std::string_view value);
  // At depth 0 the member keeps its place in the order.
  [[nodiscard]] MemberSegment* Replace(uint32_t offset, MemberProbe& probe, std::string_view value);
  [[nodiscard]] MemberSegment* Remove(uint32_t offset);
  // Parts the members by the next bit of their hashes.
  [[nodiscard]] std::pair<MemberSegment*, MemberSegment*> Split();
  // The reverse. It uses up the reference to `sibling` too.
  [[nodiscard]] MemberSegment* Merge(MemberSegment* sibling);
  // As Object's. It copies nothing that is shared.
  [[nodiscard]] MemberSegment* Vacate(const PageSet& pages, Portion portion);

 private:
  struct LongMember;

  static constexpr uint32_t kRecordHeader = 2;
  // In place of a key's size.
  static constexpr uint8_t kLong = 254;
  static constexpr uint8_t kRemoved = 255;

  MemberSegment() = default;
  static MemberSegment* Allocate(int depth, size_t slot_count, size_t record_bytes);
  static LongMember* LongOf(const uint8_t* record);
  static Member LongAt(const uint8_t* record);

  uint32_t* Slots() { return reinterpret_cast<uint32_t*>(this + 1); }
  const uint32_t* Slots() const { return reinterpret_cast<const uint32_t*>(this + 1); }
  uint8_t* Records() { return reinterpret_cast<uint8_t*>(Slots() + slot_count_); }
  const uint8_t* Records() const { return reinterpret_cast<const uint8_t*>(Slots() + slot_count_); }
  uint32_t RecordSize(uint32_t offset) const { return kRecordHeader + Records()[offset + 1]; }
  size_t Capacity() const { return allocated_ - sizeof(*this) - slot_count_ * sizeof(uint32_t); }
  size_t LiveBytes() const { return used_ - removed_bytes_; }
  bool Shared() const { return references_.load(std::memory_order_acquire) != 1; }
  uint32_t HomeOf(uint32_t tag) const;
  uint32_t After(uint32_t slot) const { return slot + 1 == slot_count_ ? 0 : slot + 1; }

  bool Holds(uint32_t offset, MemberProbe& probe) const;
  uint64_t HashAt(uint32_t offset) const;
  void Index(uint32_t tag, uint32_t offset);
  void Unindex(uint32_t offset);
  void WriteRecord(uint32_t offset, MemberProbe& probe, std::string_view value);
  void ReleaseRecord(uint32_t offset);
  void Adopt(const MemberSegment& from, uint32_t offset, uint64_t hash);
  void AdoptAll(MemberSegment* from);
  void Retire();
  MemberSegment* Writable(size_t more_members, size_t more_bytes);
  MemberSegment* Tidied();

  std::atomic<uint32_t> references_ = 1;
  uint32_t allocated_ = 0;
  uint32_t used_ = 0;
  uint16_t size_ = 0;
  uint16_t slot_count_ = 0;
  uint64_t long_bytes_ : 40 = 0;
  uint64_t removed_bytes_ : 18 = 0;
  uint64_t depth_ : 6 = 0;
};

}  // namespace holdfast
