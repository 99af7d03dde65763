// The lengths, strings and numbers that RDB values are made of. One thread at a time.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace holdfast {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // The next bytes, up to `limit` of them, good until the next call. Empty only at the end.
  virtual Result<std::string_view> Take(size_t limit) = 0;
};

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes) : rest_(bytes) {}

  Result<std::string_view> Take(size_t limit) override;
  bool AtEnd() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

// Memory grows with the bytes that arrive, never with a length that they declare. An error gives
// the cause, without a Redis error code. Use a reader for one value: `budget` bounds the size of
// all its strings together, once they are uncompressed.
class RdbReader {
 public:
  RdbReader(ByteSource& source, uint64_t budget) : source_(source), budget_(budget) {}

  Result<uint8_t> Byte();
  Result<std::string> Bytes(uint64_t size);
  Result<uint64_t> Length();
  // Plain, compressed or written as an integer.
  Result<std::string> String();
  // The same in `room`, for a caller that reads many.
  Result<std::string_view> String(std::string& room);
  // Eight bytes, little-endian, as times are.
  Result<int64_t> Int64();
  // Counts bytes against the budget, for a decoder that repeats what it has read.
  Status Charge(uint64_t bytes);

 private:
  Result<uint64_t> LengthFrom(uint8_t first);
  Status Read(uint64_t size, std::string& into);
  Status Decompress(std::string& into);

  ByteSource& source_;
  uint64_t budget_;
};

}  // namespace holdfast
