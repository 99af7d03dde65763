#include "base/text/subsequence.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace holdfast {
namespace {

constexpr size_t kWordBits = 64;

// For each pair of prefixes whose last bytes differ: whether dropping the last byte of `a` leaves
// a longer subsequence than dropping that of `b`. That is so if the latter lengthens it.
class Choices {
 public:
  Choices(std::string_view a, std::string_view b)
      : rows_are_b_(a.size() >= b.size()),
        width_((std::max(a.size(), b.size()) + kWordBits - 1) / kWordBits) {
    rows_are_b_ ? Fill(b, a) : Fill(a, b);
  }

  bool DropsA(size_t in_a, size_t in_b) const {
    const auto [row, column] = rows_are_b_ ? std::pair(in_b, in_a) : std::pair(in_a, in_b);
    return (drops_a_[row * width_ + column / kWordBits] >> column % kWordBits & 1) != 0;
  }

 private:
  // The method of Crochemore and others (2001). A row of lengths is a bit for each column, which is
  // clear where the length rises. One addition makes the next row, and it carries out of just those
  // columns in which that row is longer.
  void Fill(std::string_view rows, std::string_view columns) {
    // Bytes that no row has share the first mask.
    std::array<uint16_t, 256> mask_of{};
    uint16_t masks = 1;
    for (const uint8_t byte : rows) {
      if (mask_of[byte] == 0) mask_of[byte] = masks++;
    }
    std::vector<uint64_t> matches(masks * width_);
    for (size_t column = 0; const uint8_t byte : columns) {
      matches[mask_of[byte] * width_ + column / kWordBits] |= uint64_t{1} << column % kWordBits;
      ++column;
    }

    std::vector<uint64_t> level(width_, UINT64_MAX);
    drops_a_.reserve(rows.size() * width_);
    for (const uint8_t byte : rows) {
      uint64_t carries = 0;
      for (size_t word = 0; word < width_; ++word) {
        const uint64_t before = level[word];
        const uint64_t matched = before & matches[mask_of[byte] * width_ + word];
        const uint64_t sum = before + matched + (carries >> (kWordBits - 1));
        carries = matched | (before & ~sum);
        level[word] = sum | (before ^ matched);
        drops_a_.push_back(rows_are_b_ ? carries : ~level[word]);
      }
    }
  }

  bool rows_are_b_;  // The shorter string has the rows.
  size_t width_;     // In words.
  std::vector<uint64_t> drops_a_;
};

}  // namespace

std::vector<SharedRun> LongestCommonSubsequence(std::string_view a, std::string_view b) {
  const Choices choices(a, b);
  std::vector<SharedRun> runs;
  size_t i = a.size();
  size_t j = b.size();
  while (i > 0 && j > 0) {
    size_t size = 0;
    for (; i > 0 && j > 0 && a[i - 1] == b[j - 1]; --i, --j) ++size;
    if (size > 0) {
      runs.push_back({i, j, size});
    } else {
      --(choices.DropsA(i - 1, j - 1) ? i : j);
    }
  }
  return runs;
}

}  // namespace holdfast
