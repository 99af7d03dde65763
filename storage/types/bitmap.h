// Strings as arrays of bits, where bit 0 is the highest of the first byte. Any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace holdfast {

// Positions `first` and `last` both count, and lie within the string.
uint64_t CountBits(std::string_view bytes, uint64_t first, uint64_t last);
std::optional<uint64_t> FindBit(std::string_view bytes, bool bit, uint64_t first, uint64_t last);

// Up to 64 bits, the first being the highest. Bits past the end read as zero.
uint64_t ReadBits(std::string_view bytes, uint64_t offset, int width);
// The bytes from `offset / 8` on, as they are once the low `width` bits of `value` are written.
std::string WithBits(std::string_view bytes, uint64_t offset, int width, uint64_t value);

enum class BitOperation : uint8_t {
  kAnd,
  kOr,
  kXor,
  kNot,
  kFirstAlone,      // In the first source and in no other.
  kOthersAlone,     // In another source but not in the first.
  kFirstAndOthers,  // In the first source and in another.
  kExactlyOne,
};

constexpr size_t kMaxCombinedBytes = size_t{8} << 10;

// Fills `out` with the result's bytes from `offset` on: at most kMaxCombinedBytes, and none past
// the longest source. Shorter sources count as padded with zero bytes.
void CombineBits(BitOperation operation, std::span<const std::string_view> sources, size_t offset,
                 std::span<char> out);

}  // namespace holdfast
