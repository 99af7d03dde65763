#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "base/random.h"

namespace holdfast::simulation {

// Draws from a seed. Never draw in two arguments of one call: compilers differ in their order. One
// thread at a time.
class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  uint64_t Seed() { return random_.Next(); }
  size_t Below(size_t bound) { return random_.Below(bound); }
  // Both ends are included.
  int Between(int low, int high) { return low + static_cast<int>(Below(high - low + 1)); }
  // Never, for 0.
  bool OneIn(int times) { return times != 0 && Below(times) == 0; }
  template <typename T>
  T Among(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

 private:
  Random random_;
};

}  // namespace holdfast::simulation
