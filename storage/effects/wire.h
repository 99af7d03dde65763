// The encoding of the fields inside effects. It is stored, so it never changes.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace holdfast {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kMaxVarintBytes = 10;

// Returns the end of what it wrote.
inline char* PutVarint(char* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

inline void PutField(std::string& out, uint64_t value) {
  char bytes[kMaxVarintBytes];
  out.append(bytes, PutVarint(bytes, value) - bytes);
}
inline void PutField(std::string& out, int64_t value) {
  PutField(out, (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63));
}
inline void PutField(std::string& out, double value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}
inline void PutField(std::string& out, std::string_view value) {
  PutField(out, uint64_t{value.size()});
  out.append(value);
}

// Reads what PutField wrote. After a read past the end, reads give zeros and ok() stays false.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  bool empty() const { return rest_.empty(); }

  uint64_t Unsigned() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    Fail();
    return 0;
  }
  int64_t Signed() {
    const uint64_t folded = Unsigned();
    return static_cast<int64_t>((folded >> 1) ^ (0 - (folded & 1)));
  }
  double Double() { return Fixed<double>(); }
  std::string_view Bytes() { return Take(Unsigned()); }

  template <typename T>
  T Fixed() {
    T value{};
    if (const std::string_view bytes = Take(sizeof value); ok_) {
      std::memcpy(&value, bytes.data(), sizeof value);
    }
    return value;
  }
  std::string_view Take(size_t size) {
    if (size > rest_.size()) {
      Fail();
      return {};
    }
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::string_view Rest() { return Take(rest_.size()); }

 private:
  void Fail() {
    ok_ = false;
    rest_ = {};
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace holdfast
