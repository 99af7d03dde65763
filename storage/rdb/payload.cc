#include "storage/rdb/payload.h"

#include <boost/crc.hpp>

#include "storage/byte_order.h"

namespace holdfast {
namespace {

constexpr size_t kVersionSize = 2;
constexpr size_t kChecksumSize = 8;

// CRC-64 with the Jones polynomial.
uint64_t Checksum(std::string_view bytes) {
  boost::crc_optimal<64, 0xAD93D23594C935A9, 0, 0, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

}  // namespace

std::optional<Payload> OpenPayload(std::string_view bytes) {
  if (bytes.size() < kVersionSize + kChecksumSize) return std::nullopt;
  const std::string_view checked = bytes.substr(0, bytes.size() - kChecksumSize);
  const std::string_view body = checked.substr(0, checked.size() - kVersionSize);
  const uint64_t version = LittleEndian(checked.substr(body.size()));
  if (!IsKnownRdbVersion(version)) return std::nullopt;
  if (LittleEndian(bytes.substr(checked.size())) != Checksum(checked)) return std::nullopt;
  return Payload{body, static_cast<uint16_t>(version)};
}

Result<RdbValue> ReadPayload(const Payload& payload, uint64_t max_element, uint64_t budget) {
  MemorySource source(payload.body);
  RdbReader in(source, budget);
  TRY(const uint8_t type, in.Byte());
  TRY(RdbValue value, ReadRdbValue(static_cast<RdbType>(type), payload.version, max_element, in));
  if (!source.AtEnd()) return Error("bytes follow the value");
  return value;
}

void SealPayload(std::string& body, uint16_t version) {
  AppendLittleEndian(body, version, kVersionSize);
  AppendLittleEndian(body, Checksum(body), kChecksumSize);
}

}  // namespace holdfast
