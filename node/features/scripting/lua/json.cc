// cjson works in buffers of its own. It does not bound them, ends the process if one cannot grow,
// and leaks them if Lua runs out of memory. So each call's needs are measured first, and the call
// then runs without the limit.
#include "node/features/scripting/lua/json.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <vector>

#include "node/features/scripting/lua/interpreter.h"

extern "C" int luaopen_cjson(lua_State* lua);  // NOLINT(readability-identifier-naming)

namespace holdfast {
namespace {

// cjson keeps sizes in an int, and asks for six times a string's length (CVE-2022-24834).
constexpr size_t kMaxTextBytes = size_t{128} << 20;
constexpr size_t kLongestEscape = 6;
constexpr size_t kLongestScalar = 24;
// Up to here it is not worth looking which bytes need an escape.
constexpr size_t kRoughBytes = 16384;
constexpr size_t kValuesPerCheck = 4096;
constexpr int kDefaultDepth = 1000;

// Pushes the `results` values of a setting, from the library that the running guard belongs to.
// A guard's environment is a table of its library's unguarded settings functions.
void PushSetting(lua_State* lua, const char* name, int results) {
  lua_getfield(lua, LUA_ENVIRONINDEX, name);
  lua_call(lua, 0, results);
}

// An upper bound on the length of a value's JSON. Shared tables can make that exponential.
class Measure {
 public:
  explicit Measure(lua_State* lua) : lua_(lua), interpreter_(Interpreter::Of(lua)) {}

  size_t bytes() const { return bytes_; }

  void AddValue(int index, int depth) {
    const int type = lua_type(lua_, index);
    if (type == LUA_TSTRING) {
      const std::string_view text = ViewAt(lua_, index);
      const auto escaped = [](unsigned char c) {
        return c < ' ' || c == '"' || c == '\\' || c == '/' || c == 0x7f;
      };
      const auto escapes = bytes_ + text.size() < kRoughBytes
                               ? text.size()
                               : static_cast<size_t>(std::ranges::count_if(text, escaped));
      Add(text.size() + escapes * (kLongestEscape - 1) + 3);
    } else if (type == LUA_TTABLE) {
      AddTable(index, depth + 1);
    } else {
      Add(kLongestScalar);
    }
  }

 private:
  void Add(size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > interpreter_.memory_limit()) interpreter_.RequireRoom(lua_, bytes_);
    if (bytes_ > kMaxTextBytes) luaL_error(lua_, "Cannot serialise, the text would be too long");
    if (++values_ % kValuesPerCheck == 0) interpreter_.Checkpoint(lua_);
  }

  void AddTable(int index, int depth) {
    if (lua_checkstack(lua_, 8) == 0 || (depth > kDefaultDepth && depth > MaxDepth())) {
      luaL_error(lua_, "Cannot serialise, excessive nesting (%d)", depth);
    }
    Add(3);
    double items = 0;
    double highest = 0;
    bool array = true;
    const int key = lua_gettop(lua_) + 1;
    for (lua_pushnil(lua_); lua_next(lua_, index) != 0; lua_pop(lua_, 1)) {
      const int key_type = lua_type(lua_, key);
      const double position = key_type == LUA_TNUMBER ? lua_tonumber(lua_, key) : 0;
      const bool in_array = position >= 1 && position == std::floor(position);
      array = array && in_array;
      highest = std::max(highest, position);
      ++items;
      if (key_type == LUA_TSTRING) AddValue(key, depth);
      if (position != 0 && position != items) Add(kLongestScalar);
      AddValue(key + 1, depth);
    }
    if (array && highest > items && FillsHoles(items, highest)) {
      Add(static_cast<size_t>(std::min<double>(highest, kMaxTextBytes)) * sizeof("null"));
    }
  }

  int MaxDepth() {
    PushSetting(lua_, "encode_max_depth", 1);
    const auto depth = static_cast<int>(lua_tointeger(lua_, -1));
    lua_pop(lua_, 1);
    return depth;
  }

  bool FillsHoles(double items, double highest) {
    PushSetting(lua_, "encode_sparse_array", 3);
    const double ratio = lua_tonumber(lua_, -2);
    const double safe = lua_tonumber(lua_, -1);
    lua_pop(lua_, 3);
    // cjson multiplies in an int; what it does once that overflows is not known.
    return ratio <= 0 || items * ratio > INT32_MAX || highest <= items * ratio || highest <= safe;
  }

  lua_State* lua_;
  Interpreter& interpreter_;
  size_t bytes_ = 0;
  size_t values_ = 0;
};

// An upper bound on the Lua memory that the value of some JSON takes.
size_t DecodedBytes(std::string_view text) {
  size_t bytes = text.size();
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (c == '"' || (!in_string && c == ',')) bytes += 32;
    if (!in_string && (c == '[' || c == '{' || c == ':')) bytes += 96;
  }
  return bytes;
}

int CallWithRoom(lua_State* lua, size_t bytes) {
  Interpreter& interpreter = Interpreter::Of(lua);
  interpreter.RequireRoom(lua, bytes);
  const Interpreter::LimitScope limit(interpreter, false);
  return CallGuarded(lua);
}

int GuardEncode(lua_State* lua) {
  Measure measure(lua);
  if (lua_gettop(lua) == 1) measure.AddValue(1, 0);
  return CallWithRoom(lua, measure.bytes());
}

int GuardDecode(lua_State* lua) {
  constexpr size_t kShortText = 4096;
  constexpr size_t kMostBytesPerCharacter = 100;
  const std::string_view text = ViewAt(lua, 1);
  if (text.size() > kMaxTextBytes) return luaL_error(lua, "Cannot parse, the text is too long");
  return CallWithRoom(
      lua, text.size() <= kShortText ? text.size() * kMostBytesPerCharacter : DecodedBytes(text));
}

// No library keeps its buffer, which would be memory outside the limit. Scripts cannot tell.
int KeepBuffer(lua_State* lua) {
  if (!lua_isnoneornil(lua, 1)) {
    lua_pushboolean(lua, lua_isstring(lua, 1) ? ViewAt(lua, 1) == "on" : lua_toboolean(lua, 1));
  } else {
    lua_pushboolean(lua, 1);
  }
  return 1;
}

constexpr std::array kSettings = {"encode_sparse_array",    "encode_max_depth",
                                  "decode_max_depth",       "encode_number_precision",
                                  "encode_invalid_numbers", "decode_invalid_numbers"};

// Arranges for the setting's present values to be set again.
int GuardSharedSetting(lua_State* lua) {
  Interpreter& interpreter = Interpreter::Of(lua);
  const int arguments = lua_gettop(lua);
  lua_pushvalue(lua, lua_upvalueindex(2));
  lua_pushvalue(lua, -1);
  lua_call(lua, 0, LUA_MULTRET);
  auto call = std::make_shared<std::vector<LuaRef>>();
  while (lua_gettop(lua) > arguments) call->emplace(call->begin(), interpreter.lua(), lua);
  interpreter.UndoAfterRun(lua_topointer(lua, lua_upvalueindex(2)),
                           [call, main = interpreter.lua()] {
                             for (const LuaRef& value : *call) value.Push(main);
                             lua_call(main, static_cast<int>(call->size()) - 1, 0);
                           });
  return CallGuarded(lua);
}

int NewLibrary(lua_State* lua) {
  lua_pushcfunction(lua, luaopen_cjson);
  lua_call(lua, 0, 1);
  lua_getfield(lua, -1, "encode_keep_buffer");
  lua_pushboolean(lua, 0);
  lua_call(lua, 1, 0);
  SetFunctions(lua, {{"encode_keep_buffer", KeepBuffer}, {"new", NewLibrary}});
  GuardFunctions(lua, {{"encode", GuardEncode}, {"decode", GuardDecode}});

  lua_getfield(lua, -1, "encode");
  lua_newtable(lua);
  for (const char* name : kSettings) {
    lua_getfield(lua, -3, name);
    lua_setfield(lua, -2, name);
  }
  lua_setfenv(lua, -2);
  lua_pop(lua, 1);
  return 1;
}

}  // namespace

void PushJsonLibrary(lua_State* lua) {
  NewLibrary(lua);
  for (const char* name : kSettings) GuardFunctions(lua, {{name, GuardSharedSetting}});
}

}  // namespace holdfast
