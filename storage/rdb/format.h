// The numbers of Redis's RDB format, and how its fixed-width integers are laid out. Any thread.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace holdfast {

// The byte in front of a value.
enum class RdbType : uint8_t {
  kString = 0,
  kList = 1,
  kSet = 2,
  kZSetWithTextScores = 3,
  kHash = 4,
  kZSet = 5,
  kListZiplist = 10,
  kSetIntset = 11,
  kZSetZiplist = 12,
  kHashZiplist = 13,
  kListOfZiplists = 14,
  kStream = 15,
  kHashListpack = 16,
  kZSetListpack = 17,
  kListOfListpacks = 18,
  kStream2 = 19,
  kSetListpack = 20,
  kStream3 = 21,
  kValkeyHashWithExpiry = 22,  // In Valkey's versions alone.
  kHashWithExpiry = 24,
  kHashListpackWithExpiry = 25,
  kStream4 = 26,
  kStream5 = 27,
};

constexpr uint16_t kRdbOfRedis5 = 9;
constexpr uint16_t kRdbOfRedis72 = 11;
constexpr uint16_t kRdbOfRedis74 = 12;
constexpr uint16_t kRdbOfRedis88 = 14;
constexpr uint16_t kRdbOfValkey9 = 80;

constexpr bool IsKnownRdbVersion(uint64_t version) {
  return version <= kRdbOfRedis88 || version == kRdbOfValkey9;
}

// These take one to eight bytes.

constexpr uint64_t LittleEndian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = bytes.size(); i-- > 0;) value = value << 8 | static_cast<uint8_t>(bytes[i]);
  return value;
}

constexpr int64_t SignedLittleEndian(std::string_view bytes) {
  const size_t unused = (64 - 8 * bytes.size()) % 64;
  return static_cast<int64_t>(LittleEndian(bytes) << unused) >> unused;
}

constexpr uint64_t BigEndian(std::string_view bytes) {
  uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

inline void AppendLittleEndian(std::string& out, uint64_t value, size_t size) {
  for (size_t i = 0; i < size; ++i) out.push_back(static_cast<char>(value >> (8 * i)));
}

inline void AppendBigEndian(std::string& out, uint64_t value, size_t size) {
  for (size_t i = size; i-- > 0;) out.push_back(static_cast<char>(value >> (8 * i)));
}

}  // namespace holdfast
