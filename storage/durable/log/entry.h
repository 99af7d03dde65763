#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace holdfast {

struct StoredEntry {
  uint64_t index = 0;
  uint64_t term = 0;
  uint8_t kind = 0;
  std::shared_ptr<const std::string> payload;
};

}  // namespace holdfast
