#include "storage/rdb/reader.h"

#include <liblzf/lzf.h>

#include "base/byte_order.h"

namespace holdfast {
namespace {

// In place of a length: 0, 1 and 2 above this are integers of 1, 2 and 4 bytes.
constexpr uint8_t kSpecialString = 0xC0;
constexpr uint8_t kCompressedString = 0xC3;
// Three bytes of LZF stand for at most 264.
constexpr uint64_t kBestLzfRatio = 88;

Status EndsEarly() { return Error("the data ends early"); }

}  // namespace

Result<std::string_view> MemorySource::Take(size_t limit) {
  const std::string_view taken = rest_.substr(0, limit);
  rest_.remove_prefix(taken.size());
  return taken;
}

Result<uint8_t> RdbReader::Byte() {
  TRY(const std::string_view byte, source_.Take(1));
  if (byte.empty()) return EndsEarly();
  return static_cast<uint8_t>(byte[0]);
}

Result<std::string> RdbReader::Bytes(uint64_t size) {
  std::string bytes;
  TRY(Read(size, bytes));
  return bytes;
}

Status RdbReader::Read(uint64_t size, std::string& into) {
  for (into.clear(); into.size() < size;) {
    TRY(const std::string_view piece, source_.Take(size - into.size()));
    if (piece.empty()) return EndsEarly();
    into += piece;
  }
  return Ok();
}

Result<uint64_t> RdbReader::Length() {
  TRY(const uint8_t first, Byte());
  return LengthFrom(first);
}

Result<uint64_t> RdbReader::LengthFrom(uint8_t first) {
  if (first < 0x40) return first;
  if (first < 0x80) {
    TRY(const uint8_t second, Byte());
    return (first & 0x3FU) << 8 | second;
  }
  if (first > 0x81) return Error("a length has an unknown encoding");
  TRY(const std::string bytes, Bytes(first == 0x80 ? 4 : 8));
  return BigEndian(bytes);
}

Result<std::string> RdbReader::String() {
  std::string room;
  TRY(String(room));
  return room;
}

Result<std::string_view> RdbReader::String(std::string& room) {
  TRY(const uint8_t first, Byte());
  if (first == kCompressedString) {
    TRY(Decompress(room));
  } else if (first >= kSpecialString && first < kCompressedString) {
    TRY(Read(1U << (first - kSpecialString), room));
    room = std::to_string(SignedLittleEndian(room));
  } else {
    TRY(const uint64_t size, LengthFrom(first));
    TRY(Charge(size));
    TRY(Read(size, room));
  }
  return std::string_view(room);
}

Status RdbReader::Decompress(std::string& into) {
  TRY(const uint64_t packed_size, Length());
  TRY(const uint64_t size, Length());
  TRY(Charge(size));
  if (size == 0 || size > UINT32_MAX || packed_size == 0 || packed_size > UINT32_MAX ||
      size > packed_size * kBestLzfRatio) {
    return Error("a compressed string has impossible sizes");
  }
  TRY(const std::string packed, Bytes(packed_size));
  into.resize(size);
  if (lzf_decompress(packed.data(), static_cast<unsigned>(packed_size), into.data(),
                     static_cast<unsigned>(size)) != size) {
    return Error("a compressed string is damaged");
  }
  return Ok();
}

Result<int64_t> RdbReader::Int64() {
  TRY(const std::string bytes, Bytes(8));
  return SignedLittleEndian(bytes);
}

Status RdbReader::Charge(uint64_t bytes) {
  if (bytes > budget_) return Error("the value is too large for the memory limit");
  budget_ -= bytes;
  return Ok();
}

}  // namespace holdfast
