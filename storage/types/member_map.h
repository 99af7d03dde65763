#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "storage/random.h"
#include "storage/types/member_segment.h"

namespace holdfast {

// A map from bytes to bytes, the size of a pointer.
//
// Until it first passes kMaxInOrder members it is one segment, and keeps the order of insertion.
// After that a directory finds a segment by the first bits of a key's hash (extendible hashing), so
// no operation moves more than two segments' members.
//
// A copy shares the segments, and a write copies the one that it touches. One thread at a time uses
// a map, but its copies may be on other threads. What a map returns is good until its next write.
class MemberMap {
 public:
  static constexpr size_t kMaxInOrder = MemberSegment::kMaxMembers;

  using Visit = std::function<void(Member)>;

  class Iterator {
   public:
    Member operator*() const { return segment_->At(offset_); }
    Iterator& operator++() {
      offset_ = segment_->Next(offset_);
      if (offset_ == MemberSegment::kNone) *this = map_->After(index_);
      return *this;
    }
    bool operator==(const Iterator& other) const {
      return segment_ == other.segment_ && offset_ == other.offset_;
    }
    // For MemberMap::From. It is under 2^56, and 0 only at the start and at the end.
    uint64_t position() const { return (index_ << kOffsetBits) | offset_; }

   private:
    friend class MemberMap;
    static constexpr int kOffsetBits = 20;

    const MemberMap* map_ = nullptr;
    const MemberSegment* segment_ = nullptr;
    size_t index_ = 0;
    uint32_t offset_ = 0;
  };

  MemberMap() = default;
  MemberMap(const MemberMap& other);
  MemberMap(MemberMap&& other) noexcept : root_(std::exchange(other.root_, {})) {}
  MemberMap& operator=(MemberMap other) noexcept {
    std::swap(root_, other.root_);
    return *this;
  }
  ~MemberMap() { Clear(); }

  size_t size() const;
  bool empty() const { return root_.address == 0; }
  // Heap bytes, without the map itself. Constant time.
  size_t MemoryUsage() const;

  // A number under 4 that the map keeps for its owner, who so stays in a smaller size class.
  uint8_t mark() const { return root_.mark; }
  void set_mark(uint8_t mark) { root_.mark = mark; }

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

 private:
  struct Directory;

  // Addresses are multiples of eight, which leaves three bits.
  struct Root {
    uintptr_t address : 61 = 0;  // Of the only segment, or of a Directory, divided by eight.
    uintptr_t big : 1 = 0;
    uintptr_t mark : 2 = 0;
  };

  bool big() const { return root_.big != 0; }
  void SetRoot(MemberSegment* segment);
  void SetRoot(Directory* directory);
  Directory& directory() const;
  MemberSegment* only_segment() const;
  MemberSegment* SegmentFor(MemberProbe& probe) const;
  MemberSegment* SegmentAt(size_t index) const;
  Iterator After(size_t index) const;

  void Clear();
  bool Put(std::string_view key, std::string_view value, bool overwrite);
  void Install(MemberProbe& probe, const MemberSegment* old, size_t old_usage, MemberSegment* now);
  void Split(uint64_t hash);
  void MergeAround(uint64_t hash);

  Root root_;
};

}  // namespace holdfast
