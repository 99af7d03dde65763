#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "base/random.h"
#include "storage/types/parts/member_segment.h"
#include "storage/types/parts/packed_items.h"

namespace holdfast {

class MemberDirectory;

// A map from bytes to bytes, the size of a pointer.
//
// While its members are few and short they are PackedItems. Then, until it first passes kMaxInOrder
// members, it is one segment. Both keep the order of insertion. After that a directory finds a
// segment by the first bits of a key's hash (extendible hashing), so no operation moves more than
// two segments' members.
//
// A copy shares the segments, and a write copies the one that it touches. One thread at a time uses
// a map, but its copies may be on other threads. What a map returns is good until its next write.
class MemberMap {
 public:
  static constexpr size_t kMaxInOrder = MemberSegment::kMaxMembers;

  using Visit = std::function<void(Member)>;

  class Iterator {
   public:
    Member operator*() const {
      return segment_ != nullptr ? segment_->At(offset_) : map_->PackedAt(place());
    }
    Iterator& operator++() {
      if (segment_ == nullptr) return *this = map_->FromPacked(map_->PackedAfter(place()));
      offset_ = segment_->Next(offset_);
      if (offset_ == MemberSegment::kNone) *this = map_->After(index_);
      return *this;
    }
    bool operator==(const Iterator& other) const = default;
    // For MemberMap::From. It is under 2^56, and 0 only at the start and at the end.
    uint64_t position() const { return (index_ << kOffsetBits) | offset_; }

   private:
    friend class MemberMap;
    static constexpr int kOffsetBits = 20;

    PackedItems::Place place() const { return {static_cast<uint32_t>(index_), offset_}; }

    const MemberMap* map_ = nullptr;
    const MemberSegment* segment_ = nullptr;  // Null in a packed map.
    size_t index_ = 0;
    uint32_t offset_ = 0;
  };

  MemberMap() = default;
  // Their keys differ. It allocates each segment once, which is much quicker than inserting them.
  explicit MemberMap(std::span<const Member> members);
  MemberMap(const MemberMap& other);
  MemberMap(MemberMap&& other) noexcept : root_(std::exchange(other.root_, {})) {
    INVARIANT(!root_.embedded());
  }
  MemberMap& operator=(MemberMap other) noexcept {
    std::swap(root_, other.root_);
    return *this;
  }
  ~MemberMap() { Clear(); }

  size_t size() const { return is_packed() ? PackedRoot()->size() / Stride() : UnpackedSize(); }
  bool empty() const { return root_.null(); }
  // Heap bytes, without the map itself. Constant time.
  size_t MemoryUsage() const {
    return is_packed() ? PackedRoot()->MemoryUsage() : UnpackedMemoryUsage();
  }

  // A byte that the map keeps for its owner, who so stays in a smaller size class.
  uint8_t mark() const { return root_.tag() >> kFormBits; }
  void set_mark(uint8_t mark) { root_.Set(address(), (mark << kFormBits) | form()); }

  std::optional<std::string_view> Find(std::string_view key) const;
  bool Contains(std::string_view key) const { return Find(key).has_value(); }
  // Every member is about as likely as any other. The map is not empty.
  Member Pick(Random& random) const;
  // Visits `count` different members, which is at most size().
  void Sample(size_t count, Random& random, const Visit& visit) const;

  // These two return whether the key is new. Their arguments must not point into the map.
  bool Set(std::string_view key, std::string_view value) { return Put(key, value, true); }
  // Leaves a key that is there alone.
  bool Insert(std::string_view key, std::string_view value = {}) { return Put(key, value, false); }
  // `key` may point into the map.
  bool Erase(std::string_view key);

  Iterator begin() const { return From(0); }
  Iterator end() const { return {}; }
  // Resumes at an Iterator's position. The map has not changed since.
  Iterator From(uint64_t position) const;
  // Visits about `count` members, and returns the next cursor, or 0 at the end. Start with 0. A
  // member that is there throughout is visited at least once, however the map changes in between.
  uint64_t Scan(uint64_t cursor, size_t count, const Visit& visit) const;
  // Visits a few members, among them any whose key has this HashBytes.
  void VisitNear(uint64_t hash, const Visit& visit) const;
  // Visits some tens of kilobytes of members from an Iterator's position on, and returns the next.
  uint64_t VisitSlice(uint64_t position, const Visit& visit) const;

  // Frees some thousands of members, and returns true once the map is empty. Until then it is good
  // only for this and to destroy.
  bool FreeSome();
  // As Object's. Packed members move with their object.
  void Vacate(const PageSet& pages, Portion portion);
  // Starts to load the first bytes of what the map points at.
  void Prefetch() const;

  // For a PackingObject. Null unless the members are packed.
  const PackedItems* packed() const { return is_packed() ? PackedRoot() : nullptr; }
  // For PackingObject::Repack. With its members embedded, the map may not be moved from.
  void Take(MemberMap& from, std::span<char> room);

 private:
  // An empty map is kOneSegment without one. In kPackedKeys every value is empty, and left out.
  enum Form : uint8_t { kOneSegment, kDirectory, kPackedKeys, kPackedPairs };

  // The root's tag is the mark, and below that the form.
  static constexpr int kFormBits = 2;

  Form form() const { return static_cast<Form>(root_.tag() % (1U << kFormBits)); }
  bool big() const { return form() == kDirectory; }
  bool is_packed() const { return form() >= kPackedKeys; }
  void* address() const { return root_.get(); }
  void SetRoot(void* address, Form form) { root_.Set(address, (mark() << kFormBits) | form); }
  void SetRoot(MemberSegment* segment) { SetRoot(segment, kOneSegment); }
  void SetRoot(MemberDirectory* directory) { SetRoot(directory, kDirectory); }
  void SetRoot(PackedItems::Owner items, Form form);
  MemberDirectory& directory() const { return *static_cast<MemberDirectory*>(address()); }
  MemberSegment* only_segment() const { return static_cast<MemberSegment*>(address()); }
  PackedItems* PackedRoot() const { return static_cast<PackedItems*>(address()); }

  // The items of one member.
  size_t Stride() const { return form() == kPackedPairs ? 2 : 1; }
  Member PackedAt(PackedItems::Place at) const {
    const PackedItems& items = *PackedRoot();
    return {items.At(at), form() == kPackedPairs ? items.At(items.After(at)) : ""};
  }
  PackedItems::Place PackedAfter(PackedItems::Place at) const {
    at = PackedRoot()->After(at);
    return form() == kPackedPairs ? PackedRoot()->After(at) : at;
  }
  Iterator FromPacked(PackedItems::Place at) const {
    Iterator found;
    if (at.index == PackedRoot()->size()) return found;
    found.map_ = this;
    found.index_ = at.index;
    found.offset_ = at.offset;
    return found;
  }
  // The end if the key is absent.
  PackedItems::Place FindPacked(std::string_view key) const;
  void Splice(PackedItems::Place at, size_t erased, std::initializer_list<ItemParts> added);
  // Put for a map that is packed or empty. It gives nothing if the member does not fit that form.
  std::optional<bool> PutPacked(std::string_view key, std::string_view value, bool overwrite);
  void Unpack();

  size_t UnpackedSize() const;
  size_t UnpackedMemoryUsage() const;
  MemberSegment* SegmentFor(MemberProbe& probe) const;
  MemberSegment* SegmentAt(size_t index) const;
  Iterator After(size_t index) const;

  void Clear();
  bool Put(std::string_view key, std::string_view value, bool overwrite);
  void Install(MemberProbe& probe, const MemberSegment* old, size_t old_usage, MemberSegment* now);
  void Split(uint64_t hash);
  void MergeAround(uint64_t hash);

  BlockRef root_;
};

}  // namespace holdfast
