#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace holdfast {

// Bytes that follow one another in both strings.
struct SharedRun {
  size_t in_a = 0;
  size_t in_b = 0;
  size_t size = 0;
};

// A longest common subsequence, the one that Redis picks, as runs from the last to the first. It
// takes a bit for each pair of positions, and a step for 64 of them. Any thread.
std::vector<SharedRun> LongestCommonSubsequence(std::string_view a, std::string_view b);

}  // namespace holdfast
