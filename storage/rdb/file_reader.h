// A whole RDB file, one record at a time. One thread at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "storage/effects/type.h"
#include "storage/rdb/checksum.h"
#include "storage/rdb/reader.h"

namespace holdfast {

struct RdbRecord {
  enum class Kind : uint8_t {
    kKey,      // `body` is the type byte and the value, which has been checked.
    kLibrary,  // `body` is the source of a function library.
    kForeign,  // Holdfast has nothing like it, and `body` says what it is. It may have no key.
  };

  Kind kind = Kind::kKey;
  uint16_t version = 0;
  int db = 0;
  std::string key;
  std::string body;
  int64_t expiry = kNever;
  std::optional<uint64_t> idle_seconds;
  std::optional<uint8_t> frequency;
};

// As ReadRdbValue and RdbReader take them, for each value.
struct RdbLimits {
  uint64_t element_bytes = 0;
  uint64_t value_bytes = 0;
};

// Whether a file that starts so claims to be an RDB file. Six bytes tell.
bool HasRdbMagic(std::string_view front);

// Holds one value at a time, and takes no byte after the file's last from the source.
class RdbFileReader final : private ByteSource {
 public:
  RdbFileReader(ByteSource& source, RdbLimits limits) : source_(source), limits_(limits) {}

  // Nothing at the end, once the checksum is right. An error says whether the file is truncated or
  // damaged, and where. It may quote a key, as plain text.
  Result<std::optional<RdbRecord>> Next();

  uint64_t offset() const { return offset_; }
  // The database that a replication stream has selected where this snapshot ends.
  int stream_db() const { return stream_db_; }

 private:
  Result<std::string_view> Take(size_t limit) override;

  Status ReadHeader();
  Status ReadChecksum();
  // These give whether the record is complete.
  Result<bool> ReadPart(uint8_t opcode, RdbReader& in, RdbRecord& record);
  Result<bool> ReadKey(uint8_t type, RdbReader& in, RdbRecord& record);
  Status ReadAuxiliary(RdbReader& in);
  Status Explain(const Status& cause, const RdbRecord& record) const;

  ByteSource& source_;
  const RdbLimits limits_;
  uint64_t checksum_ = 0;
  uint64_t offset_ = 0;
  bool ran_out_ = false;
  std::string* copy_ = nullptr;  // Gets the bytes that are taken.
  uint16_t version_ = 0;
  int db_ = 0;
  int stream_db_ = 0;
};

}  // namespace holdfast
