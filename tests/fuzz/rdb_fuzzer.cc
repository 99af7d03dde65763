// The input is a payload without its version and checksum. Whatever is accepted must be written in
// a form that is accepted again, at the same size.

#include <cstdint>
#include <string>
#include <string_view>

#include "storage/rdb/payload.h"
#include "storage/types/hyperloglog.h"

namespace holdfast {
namespace {

std::string Rewritten(const RdbValue& value) {
  std::string body;
  RdbWriter out(body);
  const Result<uint16_t> version = value.object == nullptr ? WriteRdbString(value.string, out)
                                                           : WriteRdbObject(*value.object, out);
  INVARIANT(version.ok());
  SealPayload(body, *version);
  return body;
}

// A restored string may be used as a HyperLogLog, which has a format of its own.
void UseAsHyperLogLog(std::string_view bytes) {
  Result<HyperLogLog> sketch = HyperLogLog::Parse(bytes);
  if (!sketch.ok()) return;
  sketch->Add(bytes);
  INVARIANT(HyperLogLog::Parse(sketch->bytes()).ok());
  Registers registers = {};
  sketch->MergeInto(registers);
  sketch->ForgetCount();
  INVARIANT(sketch->Count() == EstimateCount(registers));
}

void Check(std::string_view body) {
  constexpr uint64_t kLimit = 1 << 20;
  const Result<RdbValue> value = ReadPayload({body, kRdbOfValkey9}, kLimit, kLimit);
  if (!value.ok()) return;
  UseAsHyperLogLog(value->string);

  const std::string written = Rewritten(*value);
  const std::optional<Payload> payload = OpenPayload(written);
  INVARIANT(payload.has_value());
  const Result<RdbValue> again = ReadPayload(*payload, kLimit, UINT64_MAX);
  INVARIANT(again.ok());
  INVARIANT(Rewritten(*again).size() == written.size());
}

}  // namespace
}  // namespace holdfast

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  holdfast::Check({data, size});
  return 0;
}
