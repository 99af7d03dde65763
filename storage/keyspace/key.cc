#include "storage/keyspace/key.h"

#include <array>

namespace holdfast {
namespace {

// CRC-16/XMODEM. Table k holds the checksum of a byte followed by k zero bytes, so that four bytes
// are taken in one step.
constexpr auto kCrcTables = [] {
  std::array<std::array<uint16_t, 256>, 4> tables{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    unsigned crc = byte << 8;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
      table[byte] = static_cast<uint16_t>(crc);
    }
  }
  return tables;
}();

uint16_t Crc16(std::string_view text) {
  const auto* next = reinterpret_cast<const uint8_t*>(text.data());
  const uint8_t* end = next + text.size();
  uint16_t crc = 0;
  for (; end - next >= 4; next += 4) {
    crc = kCrcTables[3][next[0] ^ (crc >> 8)] ^ kCrcTables[2][next[1] ^ (crc & 0xff)] ^
          kCrcTables[1][next[2]] ^ kCrcTables[0][next[3]];
  }
  for (; next != end; ++next) crc = (crc << 8) ^ kCrcTables[0][*next ^ (crc >> 8)];
  return crc;
}

}  // namespace

uint16_t SlotOf(std::string_view name) {
  if (const size_t open = name.find('{'); open != std::string_view::npos) {
    const size_t close = name.find('}', open + 1);
    if (close != std::string_view::npos && close > open + 1) {
      name = name.substr(open + 1, close - open - 1);
    }
  }
  return Crc16(name) % kSlotCount;
}

}  // namespace holdfast
