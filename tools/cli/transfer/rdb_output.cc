#include "tools/cli/transfer/rdb_output.h"

#include <fmt/core.h>

#include <algorithm>

#include "storage/rdb/checksum.h"
#include "storage/rdb/value.h"

namespace holdfast::cli {
namespace {

constexpr size_t kWriteBytes = 256 << 10;

// All have the same size.
std::string HeaderFor(uint16_t version) {
  return version == kRdbOfValkey9 ? fmt::format("VALKEY{:03}", version)
                                  : fmt::format("REDIS{:04}", version);
}

}  // namespace

RdbOutput::RdbOutput(File& file, uint16_t target)
    : file_(file), target_(target), version_(kRdbOfRedis70), unwritten_(HeaderFor(version_)) {}

Status RdbOutput::AddString(int db, std::string_view key, std::string_view value, int64_t expiry) {
  RdbWriter out(value_);
  WriteRdbString(value, out);
  return AddKey(db, key, expiry);
}

Status RdbOutput::AddObject(int db, std::string_view key, const Object& value, int64_t expiry) {
  RdbWriter out(value_);
  TRY(const uint16_t needed, WriteRdbObject(value, out, target_));
  version_ = std::max(version_, needed);
  return AddKey(db, key, expiry);
}

Status RdbOutput::AddKey(int db, std::string_view key, int64_t expiry) {
  RdbWriter out(unwritten_);
  if (db != db_) {
    out.Opcode(RdbOpcode::kSelectDb);
    out.Length(db_ = db);
  }
  if (expiry != kNever) {
    out.Opcode(RdbOpcode::kExpiry);
    // The latest time that a client can give is kept one lower, to tell it from kNever.
    out.Int64(expiry == kNever - 1 ? INT64_MAX : expiry);
  }
  const std::string_view value = value_;
  out.Bytes(value.substr(0, 1));
  out.String(key);
  out.Bytes(value.substr(1));
  value_.clear();
  ++keys_;
  return Flush(kWriteBytes);
}

Status RdbOutput::AddLibrary(std::string_view source) {
  RdbWriter out(unwritten_);
  out.Opcode(RdbOpcode::kLibrary);
  out.String(source);
  return Flush(kWriteBytes);
}

Status RdbOutput::Flush(size_t at_least) {
  if (unwritten_.size() < at_least) return Ok();
  TRY(file_.Append(unwritten_));
  unwritten_.clear();
  return Ok();
}

// The checksum covers the version, which is known only now. So the file is read again.
Result<uint16_t> RdbOutput::Finish() {
  RdbWriter(unwritten_).Opcode(RdbOpcode::kEnd);
  TRY(Flush(0));
  TRY(file_.Write(0, HeaderFor(version_)));
  uint64_t checksum = 0;
  std::string bytes;
  for (uint64_t offset = 0; offset < file_.size(); offset += bytes.size()) {
    TRY(file_.Read(offset, kWriteBytes, bytes));
    checksum = RdbChecksum(bytes, checksum);
  }
  AppendLittleEndian(unwritten_, checksum, kRdbChecksumSize);
  TRY(Flush(0));
  return version_;
}

}  // namespace holdfast::cli
