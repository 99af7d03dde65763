#include "node/features/scripting/lua/binary_struct.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstdint>
#include <optional>

namespace holdfast {
namespace {

constexpr size_t kMaxIntegerBytes = 32;
constexpr size_t kNativeAlignment = 8;

struct Field {
  enum Kind : uint8_t { kSigned, kUnsigned, kFloat, kPadding, kBytes, kTerminated };

  Kind kind;
  size_t size;         // 0 for a string whose length the format does not give.
  size_t padding = 0;  // Comes before the field.
};

// Reads the fields of the format in argument 1.
class Format {
 public:
  explicit Format(lua_State* lua) : lua_(lua), rest_(luaL_checkstring(lua, 1)) {}

  // How far byte `at` of a number is shifted, in bits.
  size_t Shift(size_t at, size_t size) const { return 8 * (big_endian_ ? size - 1 - at : at); }

  // `offset` is where the previous field ended.
  std::optional<Field> Next(size_t offset) {
    while (*rest_ != '\0') {
      std::optional<Field> field = ReadOption(*rest_++);
      if (!field) continue;
      if (field->size > 0 && field->kind != Field::kBytes) {
        const size_t unit = std::min(field->size, alignment_);
        field->padding = (unit - (offset & (unit - 1))) & (unit - 1);
      }
      return field;
    }
    return std::nullopt;
  }

 private:
  std::optional<Field> ReadOption(char option) {
    const Field::Kind integer = option >= 'a' ? Field::kSigned : Field::kUnsigned;
    switch (option) {
      case 'b':
      case 'B':
        return Field{integer, 1};
      case 'h':
      case 'H':
        return Field{integer, 2};
      case 'l':
      case 'L':
      case 'T':
        return Field{integer, 8};
      case 'i':
      case 'I':
        return Field{integer, ReadIntegerSize()};
      case 'f':
        return Field{Field::kFloat, sizeof(float)};
      case 'd':
        return Field{Field::kFloat, sizeof(double)};
      case 'x':
        return Field{Field::kPadding, 1};
      case 'c':
        return Field{Field::kBytes, ReadNumber(1)};
      case 's':
        return Field{Field::kTerminated, 0};
      default:
        ReadSetting(option);
        return std::nullopt;
    }
  }

  void ReadSetting(char option) {
    if (option == '<' || option == '>') {
      big_endian_ = option == '>';
    } else if (option == '!') {
      alignment_ = ReadNumber(kNativeAlignment);
      if (!std::has_single_bit(alignment_)) {
        luaL_error(lua_, "alignment %d is not a power of 2", static_cast<int>(alignment_));
      }
    } else if (option != ' ') {
      luaL_argerror(lua_, 1, lua_pushfstring(lua_, "invalid format option '%c'", option));
    }
  }

  size_t ReadIntegerSize() {
    const size_t size = ReadNumber(4);
    if (size > kMaxIntegerBytes) {
      luaL_error(lua_, "integral size %d is larger than limit of %d", static_cast<int>(size),
                 static_cast<int>(kMaxIntegerBytes));
    }
    return size;
  }

  size_t ReadNumber(size_t if_absent) {
    const auto at_digit = [this] { return std::isdigit(static_cast<unsigned char>(*rest_)) != 0; };
    if (!at_digit()) return if_absent;
    size_t number = 0;
    while (at_digit()) {
      number = number * 10 + static_cast<size_t>(*rest_++ - '0');
      if (number > INT32_MAX) luaL_error(lua_, "integral size overflow");
    }
    return number;
  }

  lua_State* lua_;
  const char* rest_;
  bool big_endian_ = false;
  size_t alignment_ = 1;
};

// Numbers out of range give what they give in Redis on x86-64.
uint64_t ToBits(const Field& field, double number) {
  if (field.kind == Field::kFloat) {
    if (field.size == sizeof(double)) return std::bit_cast<uint64_t>(number);
    return std::bit_cast<uint32_t>(static_cast<float>(number));
  }
  if (number >= 0x1p64) return 0;
  if (number >= 0) return static_cast<uint64_t>(number);
  return static_cast<uint64_t>(number >= -0x1p63 ? static_cast<int64_t>(number) : INT64_MIN);
}

double FromBits(const Field& field, uint64_t bits) {
  if (field.kind == Field::kFloat) {
    if (field.size == sizeof(double)) return std::bit_cast<double>(bits);
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  }
  if (field.kind == Field::kUnsigned || field.size == 0) return static_cast<double>(bits);
  const size_t unused = 64 - 8 * std::min(field.size, sizeof(bits));
  return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
}

int Pack(lua_State* lua) {
  Format format(lua);
  lua_pushnil(lua);  // Stands between the arguments and the buffer's pieces.
  luaL_Buffer out;
  luaL_buffinit(lua, &out);
  size_t offset = 0;
  const auto add = [&](uint64_t byte) { luaL_addchar(&out, byte), ++offset; };
  int argument = 2;
  while (const std::optional<Field> field = format.Next(offset)) {
    for (size_t at = 0; at < field->padding; ++at) add(0);
    if (field->kind == Field::kPadding) {
      add(0);
    } else if (field->kind == Field::kBytes || field->kind == Field::kTerminated) {
      const std::string_view text = CheckView(lua, argument++);
      const size_t size = field->size == 0 ? text.size() : field->size;
      luaL_argcheck(lua, text.size() >= size, argument, "string too short");
      luaL_addlstring(&out, text.data(), size);
      offset += size;
      if (field->kind == Field::kTerminated) add(0);
    } else {
      const uint64_t bits = ToBits(*field, luaL_checknumber(lua, argument++));
      for (size_t at = 0; at < field->size; ++at) {
        const size_t shift = format.Shift(at, field->size);
        add(shift < 64 ? bits >> shift : 0);
      }
    }
  }
  luaL_pushresult(&out);
  return 1;
}

// The length for "c0" is the value before it, which is then not returned.
size_t PopLength(lua_State* lua, bool any_value) {
  if (!any_value || !lua_isnumber(lua, -1)) luaL_error(lua, "format 'c0' needs a previous size");
  const double length = lua_tonumber(lua, -1);
  lua_pop(lua, 1);
  return length > -1 && length < 0x1p63 ? static_cast<size_t>(length) : SIZE_MAX;
}

void PushField(lua_State* lua, const Format& format, const Field& field, std::string_view bytes) {
  if (field.kind == Field::kPadding) return;
  if (field.kind == Field::kBytes) return PushView(lua, bytes);
  if (field.kind == Field::kTerminated) return PushView(lua, bytes.substr(0, bytes.size() - 1));
  uint64_t bits = 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    const size_t shift = format.Shift(at, bytes.size());
    if (shift < 64) bits |= uint64_t{static_cast<uint8_t>(bytes[at])} << shift;
  }
  lua_pushnumber(lua, FromBits(field, bits));
}

int Unpack(lua_State* lua) {
  Format format(lua);
  const std::string_view data = CheckView(lua, 2);
  auto offset = static_cast<size_t>(luaL_optinteger(lua, 3, 1));
  luaL_argcheck(lua, offset-- > 0, 3, "offset must be 1 or greater");
  const auto require = [&](size_t size) {
    luaL_argcheck(lua, offset <= data.size() && size <= data.size() - offset, 2,
                  "data string too short");
  };
  const int base = lua_gettop(lua);
  while (const std::optional<Field> field = format.Next(offset)) {
    luaL_checkstack(lua, 2, "too many results");
    require(field->padding + field->size);
    offset += field->padding;
    size_t size = field->size;
    if (field->kind == Field::kBytes && size == 0) {
      size = PopLength(lua, lua_gettop(lua) > base);
      require(size);
    } else if (field->kind == Field::kTerminated) {
      const size_t end = data.find('\0', offset);
      if (end == std::string_view::npos) return luaL_error(lua, "unfinished string in data");
      size = end + 1 - offset;
    }
    PushField(lua, format, *field, data.substr(offset, size));
    offset += size;
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(offset + 1));
  return lua_gettop(lua) - base;
}

int Size(lua_State* lua) {
  Format format(lua);
  size_t offset = 0;
  while (const std::optional<Field> field = format.Next(offset)) {
    luaL_argcheck(lua, field->kind != Field::kTerminated, 1, "option 's' has no fixed size");
    luaL_argcheck(lua, field->kind != Field::kBytes || field->size > 0, 1,
                  "option 'c0' has no fixed size");
    offset += field->padding + field->size;
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(offset));
  return 1;
}

}  // namespace

void PushStructLibrary(lua_State* lua) {
  lua_newtable(lua);
  SetFunctions(lua, {{"pack", Pack}, {"unpack", Unpack}, {"size", Size}});
}

}  // namespace holdfast
