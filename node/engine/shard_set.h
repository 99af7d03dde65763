#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace holdfast {

constexpr int kMaxShards = 256;

// Some shards, by number. It iterates in ascending order.
class ShardSet {
 public:
  class Iterator {
   public:
    Iterator(const ShardSet& set, int shard) : set_(set), shard_(shard) {}
    int operator*() const { return shard_; }
    void operator++() { shard_ = set_.From(shard_ + 1); }
    bool operator!=(const Iterator& other) const { return shard_ != other.shard_; }

   private:
    const ShardSet& set_;
    int shard_;
  };

  ShardSet() = default;
  explicit ShardSet(int shard) { Add(shard); }

  void Add(int shard) {
    if (Has(shard)) return;
    words_[shard / 64] |= uint64_t{1} << (shard % 64);
    ++size_;
    if (shard >= end_) end_ = shard + 1;
  }
  void Add(const ShardSet& other) {
    if (HasAll(other)) return;
    for (const int shard : other) Add(shard);
  }
  bool Has(int shard) const { return (words_[shard / 64] >> (shard % 64)) & 1; }
  bool HasAll(const ShardSet& other) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      if ((other.words_[i] & ~words_[i]) != 0) return false;
    }
    return true;
  }
  int size() const { return size_; }
  bool empty() const { return size_ == 0; }

  Iterator begin() const { return {*this, From(0)}; }
  Iterator end() const { return {*this, end_}; }

 private:
  int From(int shard) const {
    for (; shard < end_; shard = (shard | 63) + 1) {
      if (const uint64_t rest = words_[shard / 64] >> (shard % 64)) {
        return shard + std::countr_zero(rest);
      }
    }
    return end_;
  }

  std::array<uint64_t, kMaxShards / 64> words_{};
  int size_ = 0;
  int end_ = 0;
};

}  // namespace holdfast
