#include "storage/rdb/file_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "base/text/number.h"
#include "base/text/printable.h"
#include "storage/rdb/foreign_value.h"
#include "storage/rdb/value.h"

namespace holdfast {
namespace {

constexpr size_t kHeaderSize = 9;
constexpr uint16_t kFirstVersionWithChecksum = 5;

Status SkipLengths(RdbReader& in, int count) {
  for (int i = 0; i < count; ++i) TRY(in.Length());
  return Ok();
}

}  // namespace

bool HasRdbMagic(std::string_view front) {
  return front.starts_with("REDIS") || front.starts_with("VALKEY");
}

Result<std::string_view> RdbFileReader::Take(size_t limit) {
  TRY(const std::string_view bytes, source_.Take(limit));
  ran_out_ = bytes.empty();
  checksum_ = RdbChecksum(bytes, checksum_);
  offset_ += bytes.size();
  if (copy_ != nullptr) copy_->append(bytes);
  return bytes;
}

Result<std::optional<RdbRecord>> RdbFileReader::Next() {
  if (version_ == 0) TRY(ReadHeader());
  RdbRecord record{.version = version_};
  while (true) {
    RdbReader in(*this, limits_.value_bytes);
    const Result<uint8_t> opcode = in.Byte();
    if (!opcode.ok()) return Explain(opcode.status(), record);
    if (*opcode == static_cast<uint8_t>(RdbOpcode::kEnd)) {
      TRY(ReadChecksum());
      return std::nullopt;
    }
    const Result<bool> complete = ReadPart(*opcode, in, record);
    copy_ = nullptr;
    if (!complete.ok()) return Explain(complete.status(), record);
    if (*complete) return record;
  }
}

Status RdbFileReader::ReadHeader() {
  const Result<std::string> header = RdbReader(*this, 0).Bytes(kHeaderSize);
  if (!header.ok()) return Explain(header.status(), {});
  const bool valkey = header->starts_with("VALKEY");
  const std::string digits = header->substr(valkey ? 6 : 5);
  if (!HasRdbMagic(*header) || digits.find_first_not_of("0123456789") != std::string::npos) {
    return Error("it is not an RDB file");
  }
  const int version = std::stoi(digits);
  if (valkey ? version != kRdbOfValkey9 : version < 1 || version > kRdbOfRedis88) {
    return Error(
        fmt::format("its format {} is unknown: this release reads up to REDIS{:04} and VALKEY{:03}",
                    *header, kRdbOfRedis88, kRdbOfValkey9));
  }
  version_ = static_cast<uint16_t>(version);
  return Ok();
}

Status RdbFileReader::ReadChecksum() {
  if (version_ < kFirstVersionWithChecksum) return Ok();
  const uint64_t computed = checksum_;
  const Result<std::string> bytes = RdbReader(*this, 0).Bytes(kRdbChecksumSize);
  if (!bytes.ok()) return Explain(bytes.status(), {});
  // `rdbchecksum no` writes a zero.
  const uint64_t stored = LittleEndian(*bytes);
  if (stored == 0 || stored == computed) return Ok();
  return Error(fmt::format("its checksum is wrong: it says {:016x}, and the contents give {:016x}",
                           stored, computed));
}

Result<bool> RdbFileReader::ReadPart(uint8_t opcode, RdbReader& in, RdbRecord& record) {
  switch (static_cast<RdbOpcode>(opcode)) {
    case RdbOpcode::kSelectDb: {
      TRY(const uint64_t db, in.Length());
      if (db > INT_MAX) return Error("a database's number is out of range");
      db_ = static_cast<int>(db);
      return false;
    }
    case RdbOpcode::kExpiryInSeconds: {
      TRY(const std::string seconds, in.Bytes(4));
      record.expiry = SignedLittleEndian(seconds) * 1000;
      return false;
    }
    case RdbOpcode::kExpiry: {
      TRY(const int64_t expiry, in.Int64());
      record.expiry = std::min(expiry, kNever - 1);
      return false;
    }
    case RdbOpcode::kIdle: {
      TRY(record.idle_seconds, in.Length());
      return false;
    }
    case RdbOpcode::kFrequency: {
      TRY(record.frequency, in.Byte());
      return false;
    }
    case RdbOpcode::kTableSizes:
      TRY(SkipLengths(in, 2));
      return false;
    case RdbOpcode::kSlotSizes:
      TRY(SkipLengths(in, 3));
      return false;
    case RdbOpcode::kAuxiliary:
      TRY(ReadAuxiliary(in));
      return false;
    case RdbOpcode::kKeyMetadata:
      if (version_ == kRdbOfValkey9) {
        return Error("Valkey saved it in the middle of a slot migration; save it again afterwards");
      }
      TRY(SkipKeyMetadata(in));
      return false;
    case RdbOpcode::kLibrary: {
      record.kind = RdbRecord::Kind::kLibrary;
      TRY(record.body, in.String());
      return true;
    }
    case RdbOpcode::kEarlyLibrary:
      return Error("it has a function library from a release candidate of Redis 7.0");
    case RdbOpcode::kModuleData: {
      TRY(const std::string module, SkipModuleValue(in));
      record.kind = RdbRecord::Kind::kForeign;
      record.body = fmt::format("data of the module {} outside any key", module);
      return true;
    }
    default:
      return ReadKey(opcode, in, record);
  }
}

Result<bool> RdbFileReader::ReadKey(uint8_t type, RdbReader& in, RdbRecord& record) {
  record.db = db_;
  TRY(record.key, in.String());
  if (IsForeign(static_cast<RdbType>(type))) {
    record.kind = RdbRecord::Kind::kForeign;
    TRY(record.body, SkipForeignValue(static_cast<RdbType>(type), in));
    return true;
  }
  record.body.push_back(static_cast<char>(type));
  copy_ = &record.body;
  const Result<RdbValue> value =
      ReadRdbValue(static_cast<RdbType>(type), version_, limits_.element_bytes, in);
  if (value.ok()) return true;
  if (!value.status().Is(ErrorCode::kEmptyCollection)) return value.status();
  // Some releases of Redis could save one, and later ones pass over it.
  record = {.version = version_};
  return false;
}

Status RdbFileReader::ReadAuxiliary(RdbReader& in) {
  TRY(const std::string name, in.String());
  TRY(const std::string value, in.String());
  if (name == "repl-stream-db") {
    stream_db_ = static_cast<int>(std::clamp<int64_t>(ParseInteger(value).value_or(0), 0, INT_MAX));
  }
  return Ok();
}

Status RdbFileReader::Explain(const Status& cause, const RdbRecord& record) const {
  const std::string place = record.key.empty() ? "" : ", in the key " + QuotedName(record.key);
  if (ran_out_) return Error(fmt::format("it is truncated: it ends at byte {}{}", offset_, place));
  return Error(fmt::format("it is unreadable at byte {}{}: {}", offset_, place, cause.message()));
}

}  // namespace holdfast
