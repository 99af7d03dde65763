#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace holdfast {

class PageSet;

// A few integers in rising order, each as wide as the widest needs. One thread at a time.
class IntegerSet {
 public:
  // Redis's default for set-max-intset-entries.
  static constexpr size_t kMaxSize = 512;

  IntegerSet() = default;
  // At most kMaxSize of them.
  explicit IntegerSet(std::span<const int64_t> rising);
  IntegerSet(const IntegerSet& other);
  IntegerSet& operator=(IntegerSet&&) noexcept = default;

  size_t size() const { return block_ == nullptr ? 0 : block_->size; }
  size_t MemoryUsage() const { return block_ == nullptr ? 0 : block_->allocated; }
  int64_t At(size_t index) const;
  bool Contains(int64_t value) const { return Holds(LowerBound(value), value); }
  // Starts to load the first of them.
  void Prefetch() const;

  // Returns whether the value is new. If so, size() was under kMaxSize.
  bool Insert(int64_t value);
  bool Erase(int64_t value);
  // As Object's.
  void Vacate(const PageSet& pages);

 private:
  // The integers follow.
  struct Block {
    uint16_t allocated;
    uint16_t size : 12;
    uint16_t width : 4;

    char* bytes() { return reinterpret_cast<char*>(this + 1); }
  };
  struct Free {
    void operator()(Block* block) const { ::operator delete(block); }
  };

  size_t LowerBound(int64_t value) const;
  bool Holds(size_t index, int64_t value) const { return index < size() && At(index) == value; }
  void Rebuild(const IntegerSet& from, size_t room, size_t width);

  std::unique_ptr<Block, Free> block_;  // Null when there are none.
};

}  // namespace holdfast
