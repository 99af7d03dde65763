#pragma once

#include <boost/crc.hpp>
#include <cstddef>

namespace holdfast {

// CRC-64 with the Jones polynomial, which ends Redis's files and payloads. One thread at a time.
using RdbChecksum = boost::crc_optimal<64, 0xAD93D23594C935A9, 0, 0, true, true>;

constexpr size_t kRdbChecksumSize = 8;

}  // namespace holdfast
