#include "node/features/scripting/library_payload.h"

#include <fmt/core.h>

#include "storage/rdb/payload.h"
#include "storage/rdb/reader.h"
#include "storage/rdb/writer.h"

namespace holdfast {
namespace {

constexpr char kLibraryOpcode = '\xf5';
constexpr uint16_t kFirstVersionWithLibraries = 10;

}  // namespace

std::string WriteLibraryPayload(std::span<const std::string_view> sources) {
  std::string payload;
  for (const std::string_view source : sources) {
    payload += kLibraryOpcode;
    RdbWriter(payload).String(source);
  }
  SealPayload(payload, kFirstVersionWithLibraries);
  return payload;
}

Result<std::vector<std::string>> ReadLibraryPayload(std::string_view bytes, uint64_t budget) {
  const std::optional<Payload> payload = OpenPayload(bytes);
  if (!payload) return Error("ERR DUMP payload version or checksum are wrong");
  MemorySource body(payload->body);
  RdbReader in(body, budget);
  std::vector<std::string> sources;
  while (!body.AtEnd()) {
    TRY(const uint8_t opcode, in.Byte());
    if (static_cast<char>(opcode) != kLibraryOpcode)
      return Error("ERR given type is not a function");
    Result<std::string> source = in.String();
    if (!source.ok()) {
      return Error(
          fmt::format("ERR Failed loading library payload: {}", source.status().message()));
    }
    sources.push_back(*std::move(source));
  }
  return sources;
}

}  // namespace holdfast
