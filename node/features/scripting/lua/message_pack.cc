#include "node/features/scripting/lua/message_pack.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

#include "node/features/scripting/lua/interpreter.h"

namespace holdfast {
namespace {

// Deeper tables are written as nil, which also ends a cycle.
constexpr int kMaxPackDepth = 16;
constexpr int kMaxUnpackDepth = 1000;
constexpr size_t kBytesPerCheck = 16384;

// A value's first byte. Where a kind has several widths, those that follow double it.
enum Tag : uint8_t {
  kShortMap = 0x80,
  kShortArray = 0x90,
  kShortString = 0xa0,
  kNil = 0xc0,
  kFalse = 0xc2,
  kTrue = 0xc3,
  kFloat = 0xca,
  kDouble = 0xcb,
  kUnsigned8 = 0xcc,
  kSigned8 = 0xd0,
  kString8 = 0xd9,
  kArray16 = 0xdc,
  kMap16 = 0xde,
  kShortNegative = 0xe0,
};

class Packer {
 public:
  explicit Packer(lua_State* lua) : lua_(lua), interpreter_(Interpreter::Of(lua)) {}

  const std::string& bytes() const { return bytes_; }

  void Value(int index, int depth) {
    switch (lua_type(lua_, index)) {
      case LUA_TSTRING:
        return String(ViewAt(lua_, index));
      case LUA_TNUMBER:
        return Number(lua_tonumber(lua_, index));
      case LUA_TBOOLEAN:
        return Put(lua_toboolean(lua_, index) ? kTrue : kFalse);
      case LUA_TTABLE:
        return depth < kMaxPackDepth ? Table(index, depth + 1) : Put(kNil);
      default:
        return Put(kNil);
    }
  }

 private:
  void MakeRoom(size_t more) {
    if (bytes_.size() + more < next_check_) return;
    next_check_ = bytes_.size() + more + kBytesPerCheck;
    interpreter_.RequireRoom(lua_, next_check_);
    interpreter_.Checkpoint(lua_);
  }

  // The tag, then `width` bytes of the value, the highest first.
  void Put(uint64_t tag, uint64_t value = 0, int width = 0) {
    MakeRoom(1 + sizeof(value));
    bytes_ += static_cast<char>(tag);
    while (width-- > 0) bytes_ += static_cast<char>(value >> (8 * width));
  }

  // With the narrowest width, from `width` up, that has `bits` bits.
  void PutFitted(uint64_t tag, int width, uint64_t value, uint64_t bits) {
    for (; 8 * static_cast<uint64_t>(width) < bits; width *= 2) ++tag;
    Put(tag, value, width);
  }

  void String(std::string_view text) {
    if (text.size() < 32) {
      Put(kShortString | text.size());
    } else {
      PutFitted(kString8, 1, text.size(), std::bit_width(text.size()));
    }
    MakeRoom(text.size());
    bytes_ += text;
  }

  void Number(double number) {
    if (number >= -0x1p63 && number < 0x1p63 && number == std::trunc(number)) {
      return Integer(static_cast<int64_t>(number));
    }
    const bool in_range =
        std::isinf(number) || std::abs(number) <= std::numeric_limits<float>::max();
    if (in_range && static_cast<float>(number) == number) {
      return Put(kFloat, std::bit_cast<uint32_t>(static_cast<float>(number)), sizeof(float));
    }
    Put(kDouble, std::bit_cast<uint64_t>(number), sizeof(double));
  }

  void Integer(int64_t number) {
    const auto bits = static_cast<uint64_t>(number);
    if (number >= -32 && number <= INT8_MAX) return Put(bits);
    if (number > 0) return PutFitted(kUnsigned8, 1, bits, std::bit_width(bits));
    PutFitted(kSigned8, 1, bits, std::bit_width(~bits) + 1);
  }

  // A table is an array if its keys are exactly 1 to n.
  void Table(int index, int depth) {
    luaL_checkstack(lua_, 4, "in cmsgpack.pack");
    const int key = lua_gettop(lua_) + 1;
    uint64_t size = 0;
    double highest = 0;
    for (lua_pushnil(lua_); lua_next(lua_, index) != 0; lua_pop(lua_, 1)) {
      const double position = lua_type(lua_, key) == LUA_TNUMBER ? lua_tonumber(lua_, key) : 0;
      const bool in_array = position >= 1 && position == std::floor(position);
      highest = in_array ? std::max(highest, position) : HUGE_VAL;
      ++size;
    }
    const bool array = highest == static_cast<double>(size);
    if (size < 16) {
      Put((array ? kShortArray : kShortMap) | size);
    } else {
      PutFitted(array ? kArray16 : kMap16, 2, size, std::bit_width(size));
    }
    if (array) {
      for (uint64_t at = 1; at <= size; ++at) {
        lua_rawgeti(lua_, index, static_cast<int>(at));
        Value(key, depth);
        lua_pop(lua_, 1);
      }
      return;
    }
    for (lua_pushnil(lua_); lua_next(lua_, index) != 0; lua_pop(lua_, 1)) {
      Value(key, depth);
      Value(key + 1, depth);
    }
  }

  lua_State* lua_;
  Interpreter& interpreter_;
  std::string bytes_;
  size_t next_check_ = kBytesPerCheck;
};

class Unpacker {
 public:
  Unpacker(lua_State* lua, std::string_view bytes) : lua_(lua), rest_(bytes) {}

  size_t remaining() const { return rest_.size(); }

  void PushValue(int depth) {
    if (depth > kMaxUnpackDepth) luaL_error(lua_, "Input is nested too deeply.");
    luaL_checkstack(lua_, 3, "too many return values at once; use unpack_one or unpack_limit");
    const auto tag = static_cast<uint8_t>(Unsigned(1));
    // Whether the tag is one of `count` from `first`, and then which.
    int nth = 0;
    const auto among = [&](int first, int count) {
      return nth = tag - first, nth >= 0 && nth < count;
    };

    if (tag < kShortMap || tag >= kShortNegative) return PushNumber(static_cast<int8_t>(tag));
    if (among(kShortString, 32)) return PushView(lua_, Take(nth));
    if (among(kShortMap, 16)) return PushMap(nth, depth);
    if (among(kShortArray, 16)) return PushArray(nth, depth);
    if (among(kFalse, 2)) return lua_pushboolean(lua_, nth);
    // As in Redis, an unsigned number of 64 bits is read as signed.
    if (among(kUnsigned8, 4)) return PushNumber(static_cast<int64_t>(Unsigned(1 << nth)));
    if (among(kSigned8, 4)) return PushNumber(Signed(1 << nth));
    if (among(kString8, 3)) return PushView(lua_, Take(Unsigned(1 << nth)));
    if (among(kArray16, 2)) return PushArray(Unsigned(2 << nth), depth);
    if (among(kMap16, 2)) return PushMap(Unsigned(2 << nth), depth);
    if (tag == kFloat) return PushNumber(std::bit_cast<float>(static_cast<uint32_t>(Unsigned(4))));
    if (tag == kDouble) return PushNumber(std::bit_cast<double>(Unsigned(8)));
    if (tag == kNil) return lua_pushnil(lua_);
    luaL_error(lua_, "Bad data format in input.");
  }

 private:
  std::string_view Take(size_t size) {
    if (size > rest_.size()) luaL_error(lua_, "Missing bytes in input.");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  uint64_t Unsigned(int width) {
    uint64_t value = 0;
    for (const char byte : Take(width)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }

  int64_t Signed(int width) {
    const int unused = 64 - 8 * width;
    return static_cast<int64_t>(Unsigned(width) << unused) >> unused;
  }

  void PushNumber(auto number) { lua_pushnumber(lua_, static_cast<lua_Number>(number)); }

  void PushArray(uint64_t size, int depth) {
    lua_newtable(lua_);
    for (uint64_t at = 1; at <= size; ++at) {
      PushValue(depth + 1);
      lua_rawseti(lua_, -2, static_cast<int>(at));
    }
  }

  void PushMap(uint64_t size, int depth) {
    lua_newtable(lua_);
    for (; size > 0; --size) {
      PushValue(depth + 1);
      PushValue(depth + 1);
      lua_rawset(lua_, -3);
    }
  }

  lua_State* lua_;
  std::string_view rest_;
};

int Pack(lua_State* lua) {
  const int values = lua_gettop(lua);
  luaL_argcheck(lua, values > 0, 0, "MessagePack pack needs input.");
  Packer packer(lua);
  for (int index = 1; index <= values; ++index) packer.Value(index, 0);
  PushView(lua, packer.bytes());
  return 1;
}

// Returns up to `limit` values from `offset`, after the next offset, which is -1 at the end. If
// both are 0 it returns all values, and no offset.
int UnpackRange(lua_State* lua, lua_Integer limit, lua_Integer offset) {
  const std::string_view bytes = CheckView(lua, 1);
  const auto size = static_cast<lua_Integer>(bytes.size());
  if (offset < 0 || limit < 0) {
    return luaL_error(lua, "Invalid request to unpack with offset of %d and limit of %d.",
                      static_cast<int>(offset), static_cast<int>(size));
  }
  if (offset > size) {
    return luaL_error(lua, "Start offset %d greater than input length %d.",
                      static_cast<int>(offset), static_cast<int>(size));
  }
  const bool all = limit == 0 && offset == 0;
  lua_settop(lua, 1);
  lua_pushnil(lua);
  Unpacker unpacker(lua, bytes.substr(offset));
  int values = 0;
  for (; unpacker.remaining() > 0 && (all || values < limit); ++values) unpacker.PushValue(0);
  if (all) return values;
  const auto remaining = static_cast<lua_Integer>(unpacker.remaining());
  lua_pushinteger(lua, remaining == 0 ? -1 : size - remaining);
  lua_replace(lua, 2);
  return values + 1;
}

int Unpack(lua_State* lua) { return UnpackRange(lua, 0, 0); }

int UnpackOne(lua_State* lua) { return UnpackRange(lua, 1, luaL_optinteger(lua, 2, 0)); }

int UnpackLimit(lua_State* lua) {
  const lua_Integer limit = luaL_checkinteger(lua, 2);
  return UnpackRange(lua, limit, luaL_optinteger(lua, 3, 0));
}

}  // namespace

void PushMessagePackLibrary(lua_State* lua) {
  PushWrapped(lua, "_NAME", "cmsgpack");
  SetFunctions(lua, {{"pack", Pack},
                     {"unpack", Unpack},
                     {"unpack_one", UnpackOne},
                     {"unpack_limit", UnpackLimit}});
}

}  // namespace holdfast
