// Redis's format for FUNCTION DUMP and FUNCTION RESTORE. Any thread.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace holdfast {

std::string WriteLibraryPayload(std::span<const std::string_view> sources);

// `budget` bounds the sources' size together, once they are uncompressed.
Result<std::vector<std::string>> ReadLibraryPayload(std::string_view bytes, uint64_t budget);

}  // namespace holdfast
