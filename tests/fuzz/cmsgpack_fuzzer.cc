// Whatever unpacks must pack, and come back the same.
#include <cstdint>

#include "node/features/scripting/lua/message_pack.h"
#include "tests/fuzz/lua_fuzzing.h"

namespace {

constexpr std::string_view kScript = R"(
  local input = ...
  local function same(a, b, depth)
    if type(a) ~= 'table' then return a == b or (a ~= a and b ~= b) end
    if depth == 16 then return b == nil end
    for key, value in next, a do
      if type(key) ~= 'table' and not same(value, b[key], depth + 1) then return false end
    end
    return true
  end
  pcall(subject.unpack_limit, input, input:byte(-1) or 0, input:byte(-2) or 0)
  pcall(subject.unpack, input)
  local ok, _, value = pcall(subject.unpack_one, input)
  if not ok then return end
  local ok, again = pcall(subject.unpack, subject.pack(value))
  -- A table that is too deep becomes nil, which cannot be a key.
  assert(ok and same(value, again, 0) or again == 'table index is nil')
)";

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static holdfast::LuaFuzzing fuzzing(holdfast::PushMessagePackLibrary, kScript);
  fuzzing.Try({reinterpret_cast<const char*>(data), size});
  return 0;
}
