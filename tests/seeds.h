#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace holdfast {

struct Seeds {
  uint64_t first;
  uint64_t count;
};

// The seeds that a simulation runs. HOLDFAST_SEEDS sets how many, and HOLDFAST_FIRST_SEED where
// they start. Any thread.
inline Seeds SeedsFromEnvironment(uint64_t usual_count) {
  const auto number = [](const char* name, uint64_t otherwise) -> uint64_t {
    const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
    return text == nullptr ? otherwise : std::stoull(text);
  };
  return {number("HOLDFAST_FIRST_SEED", 0), number("HOLDFAST_SEEDS", usual_count)};
}

}  // namespace holdfast
