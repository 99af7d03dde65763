#pragma once

#include <cstdint>
#include <memory>

namespace holdfast {

// A few integers in rising order, each as wide as the widest needs. One thread at a time.
class IntegerSet {
 public:
  // Redis's default for set-max-intset-entries.
  static constexpr size_t kMaxSize = 512;

  IntegerSet() = default;
  IntegerSet(const IntegerSet& other);
  IntegerSet& operator=(IntegerSet&&) noexcept = default;

  size_t size() const { return size_; }
  size_t MemoryUsage() const { return capacity_; }
  int64_t At(size_t index) const;
  bool Contains(int64_t value) const { return Holds(LowerBound(value), value); }

  // Returns whether the value is new. If so, size() was under kMaxSize.
  bool Insert(int64_t value);
  bool Erase(int64_t value);

 private:
  size_t LowerBound(int64_t value) const;
  bool Holds(size_t index, int64_t value) const { return index < size_ && At(index) == value; }
  void Reallocate(size_t count, size_t width);

  std::unique_ptr<char[]> bytes_;
  uint16_t capacity_ = 0;  // In bytes.
  uint16_t size_ = 0;
  uint8_t width_ = sizeof(int16_t);
};

}  // namespace holdfast
