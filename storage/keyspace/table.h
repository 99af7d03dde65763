#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/prefetch.h"
#include "base/random.h"
#include "storage/keyspace/entry.h"

namespace holdfast {

// The hash table of one database on one shard. It points at entries and does not own them.
//
// The first bits of a hash choose a segment of at most 8 KB, and the next 16 are the entry's tag.
// A segment keeps its entries in tag order, each at or after the place that its tag suggests. So
// the whole table is in hash order, a cursor is simply a hash value, and a segment grows, splits or
// merges without disturbing the others.
//
// One thread at a time.
class Table {
 public:
  // A segment has at least this many slots from any home on.
  static constexpr size_t kCountedSlots = 8;

  Table();
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  size_t size() const { return size_; }
  // Entries that expire, in whole or in part.
  size_t timed() const { return timed_; }
  size_t MemoryUsage() const { return segment_bytes_ + directory_.capacity() * sizeof(Link); }

  Entry* Find(std::string_view key, uint64_t hash) const {
    const Link& link = LinkFor(hash);
    const uint64_t tag = link.TagOf(hash);
    for (const uint64_t* slot = link.Seek(tag); *slot != kEmpty && TagIn(*slot) == tag; ++slot) {
      if (EntryIn(*slot)->key() == key) return EntryIn(*slot);
    }
    return nullptr;
  }

  // A lookup misses the cache twice: at the kCountedSlots slots from here on, and at the entry.
  const uint64_t* HomeOf(uint64_t hash) const {
    const Link& link = LinkFor(hash);
    return link.Home(link.TagOf(hash));
  }
  // The entry that is most likely the key's, or null. It reads only the slots.
  const Entry* LikelyEntry(uint64_t hash) const {
    const Link& link = LinkFor(hash);
    const uint64_t tag = link.TagOf(hash);
    const uint64_t slot = *link.Seek(tag);
    return slot == kEmpty || TagIn(slot) != tag ? nullptr : EntryIn(slot);
  }
  static void PrefetchAt(const uint64_t* home) {
    Prefetch(home);
    Prefetch(home + kCountedSlots - 1);
  }
  static void PrefetchAt(const Entry* entry) {
    // It may start anywhere in a line.
    constexpr size_t kTypicalBytes = 88;
    PrefetchBytes(entry, kTypicalBytes);
  }
  // Instead of the slots, for a key that is likely to be new: all that Insert touches.
  void PrefetchRoom(uint64_t hash) const;

  // The key is not in the table.
  void Insert(uint64_t hash, Entry* entry);
  // `old` may have been freed. Passing the same entry twice takes note of a new expiry.
  void Replace(uint64_t hash, const Entry* old, Entry* entry);
  void Erase(uint64_t hash, const Entry* entry);
  // Moves the segment for this hash to a new allocation if it lies in `pages`.
  void Vacate(uint64_t hash, const PageSet& pages);

  // Appends about `count` entries from `cursor` on. Start with 0; 0 comes back at the end. An entry
  // that is present throughout is given at least once, whatever changes between the calls.
  uint64_t Scan(uint64_t cursor, size_t count, std::vector<Entry*>& out) const;
  // Like Scan, for a caller that reads little more than the entries' headers. It may ask for only
  // those that expire, in whole or in part.
  uint64_t Skim(uint64_t cursor, size_t count, bool only_timed, std::vector<Entry*>& out) const;
  // Like Scan, for one segment, and only what is due by `now_ms`. The caller must Erase or Replace
  // each of those. A segment with nothing due costs one cache miss.
  uint64_t ScanDue(uint64_t cursor, int64_t now_ms, std::vector<Entry*>& out);
  // Like Scan, for one segment, and only the entries that expire, in whole or in part.
  uint64_t ScanTimed(uint64_t cursor, std::vector<Entry*>& out) const;

  // Null if there is none.
  Entry* Sample(Random& random) const;
  Entry* SampleTimed(Random& random) const;

 private:
  // A slot is the tag, then 48 bits of pointer whose lowest says that the entry is timed.
  static constexpr uint64_t kEmpty = UINT64_MAX;
  static constexpr int kTagShift = 48;
  static constexpr uint64_t kTimed = 1;
  static constexpr int kMaxDepth = 32;

  // The slots follow it, and the last of them is always empty.
  struct Segment {
    int64_t first_expiry = kNever;  // No later than that of any entry.
    uint32_t size = 0;
    uint32_t timed = 0;
  };

  // What a lookup needs to know of a segment without touching it.
  struct Link {
    uint64_t* slots = nullptr;
    uint16_t capacity = 0;
    uint16_t homes = 0;  // Fewer than the capacity, so that the last entries have room to spill.
    uint8_t depth = 0;   // The number of hash bits that its entries share.

    Segment& segment() const { return *(reinterpret_cast<Segment*>(slots) - 1); }
    std::span<uint64_t> all() const { return {slots, capacity}; }
    uint64_t TagOf(uint64_t hash) const { return (hash << depth) >> kTagShift; }
    uint64_t* Home(uint64_t tag) const { return slots + ((tag * homes) >> 16); }
    // The first slot from the tag's home that is empty or does not hold a lower tag.
    uint64_t* Seek(uint64_t tag) const {
      uint64_t* const home = Home(tag);
      uint64_t* slot = home;
      // Lower tags come first, so they can be counted, and no branch has to guess how many there
      // are.
#pragma GCC unroll 8
      for (size_t i = 0; i < kCountedSlots; ++i) slot += home[i] < tag << kTagShift ? 1 : 0;
      while (*slot < tag << kTagShift) ++slot;
      return slot;
    }
    uint64_t FirstHash(uint64_t hash) const { return hash & ~(UINT64_MAX >> depth); }
    // The first hash of the next segment, or 0 after the last.
    uint64_t EndHash(uint64_t hash) const { return (hash | (UINT64_MAX >> depth)) + 1; }
  };

  static uint64_t TagIn(uint64_t slot) { return slot >> kTagShift; }
  static Entry* EntryIn(uint64_t slot) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<Entry*>(slot & ((uint64_t{1} << kTagShift) - 1) & ~kTimed);
  }
  size_t IndexOf(uint64_t hash) const { return (hash >> 1) >> (63 - depth_); }
  const Link& LinkFor(uint64_t hash) const { return directory_[IndexOf(hash)]; }

  static uint64_t* SlotOf(const Link& link, uint64_t hash, const Entry* entry);
  // For Scan and Skim. It leaves out the slots that lack a `required` bit.
  template <typename Load>
  uint64_t Walk(uint64_t cursor, size_t count, uint64_t required, std::vector<Entry*>& out,
                Load load) const;
  static void AppendFilled(const Link& link, std::vector<uint64_t>& out);
  void Fill(const Link& link, uint64_t& slot, uint64_t tag, Entry* entry);
  // Whether a segment of this size has room for the slots, which are in tag order.
  static bool Fit(std::span<const uint64_t> slots, size_t bytes);
  // Makes the segment for the hashes that share `depth` bits with `hash`, from slots in tag order.
  void Build(uint64_t hash, int depth, std::span<const uint64_t> slots, int64_t first_expiry,
             size_t min_bytes = 0);
  void Free(const Link& link);
  void Grow(uint64_t hash);
  void Split(uint64_t hash, const Link& link);
  void Shrink(uint64_t hash);
  bool Merge(uint64_t hash);

  std::vector<Link> directory_;
  int depth_ = 0;
  std::array<uint32_t, kMaxDepth + 1> segments_at_depth_{};
  size_t size_ = 0;
  size_t timed_ = 0;
  size_t segment_bytes_ = 0;
};

}  // namespace holdfast
