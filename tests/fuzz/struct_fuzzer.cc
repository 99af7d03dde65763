// The input is a format, a line break and data. What a format of fixed size unpacks, it must pack
// into as many bytes as it read.
#include <cstdint>

#include "node/features/scripting/lua/binary_struct.h"
#include "tests/fuzz/lua_fuzzing.h"

namespace {

constexpr std::string_view kScript = R"(
  local format, data = (...):match('^([^\n]*)\n?(.*)$')
  pcall(subject.unpack, format, data, (data:byte(1) or 0) - 2)
  pcall(subject.pack, format, tonumber(data) or data, -1e300, 0/0, 2^64, data)
  local fixed, size = pcall(subject.size, format)
  local values = {pcall(subject.unpack, format, data)}
  if not values[1] then return end
  local read = table.remove(values) - 1
  local ok, packed = pcall(subject.pack, format, unpack(values, 2))
  assert(not fixed or (ok and size == read and #packed == size))
)";

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static holdfast::LuaFuzzing fuzzing(holdfast::PushStructLibrary, kScript);
  fuzzing.Try({reinterpret_cast<const char*>(data), size});
  return 0;
}
