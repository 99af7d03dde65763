#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace holdfast {

// CRC-64 with the Jones polynomial, which ends Redis's files and payloads. `so_far` is that of the
// bytes before these. Any thread.
uint64_t RdbChecksum(std::string_view bytes, uint64_t so_far = 0);

constexpr size_t kRdbChecksumSize = 8;

}  // namespace holdfast
