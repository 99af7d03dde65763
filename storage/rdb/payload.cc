#include "storage/rdb/payload.h"

#include "base/byte_order.h"
#include "storage/rdb/checksum.h"
#include "storage/rdb/foreign_value.h"

namespace holdfast {
namespace {

constexpr size_t kVersionSize = 2;

}  // namespace

std::optional<Payload> OpenPayload(std::string_view bytes) {
  if (bytes.size() < kVersionSize + kRdbChecksumSize) return std::nullopt;
  const std::string_view checked = bytes.substr(0, bytes.size() - kRdbChecksumSize);
  const std::string_view body = checked.substr(0, checked.size() - kVersionSize);
  const uint64_t version = LittleEndian(checked.substr(body.size()));
  if (!IsKnownRdbVersion(version)) return std::nullopt;
  const uint64_t stored = LittleEndian(bytes.substr(checked.size()));
  if (stored != 0 && stored != RdbChecksum(checked)) return std::nullopt;
  return Payload{body, static_cast<uint16_t>(version)};
}

Result<RdbValue> ReadPayload(const Payload& payload, uint64_t max_element, uint64_t budget) {
  MemorySource source(payload.body);
  RdbReader in(source, budget);
  TRY(uint8_t type, in.Byte());
  if (type == static_cast<uint8_t>(RdbOpcode::kKeyMetadata)) {
    TRY(SkipKeyMetadata(in));
    TRY(type, in.Byte());
  }
  TRY(RdbValue value, ReadRdbValue(static_cast<RdbType>(type), payload.version, max_element, in));
  if (!source.AtEnd()) return Error("bytes follow the value");
  return value;
}

void SealPayload(std::string& body, uint16_t version) {
  AppendLittleEndian(body, version, kVersionSize);
  AppendLittleEndian(body, RdbChecksum(body), kRdbChecksumSize);
}

}  // namespace holdfast
