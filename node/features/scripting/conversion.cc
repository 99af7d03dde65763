#include "node/features/scripting/conversion.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>

namespace holdfast {
namespace {

constexpr int kMaxDepth = 1000;
constexpr size_t kValuesPerCheck = 1024;

template <typename T>
T ToNumber(std::string_view text) {
  T number{};
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

class ReplyReader {
 public:
  ReplyReader(lua_State* lua, std::string_view wire) : lua_(lua), rest_(wire) {}

  void PushValue() {
    const char type = rest_.front();
    // Most lines are too short for memchr to pay.
    size_t size = 1;
    while (rest_[size] != '\r') ++size;
    const std::string_view line = Take(size).substr(1);
    switch (type) {
      case '+':
        return PushWrapped(lua_, "ok", line);
      case '-':
        return PushWrapped(lua_, "err", line);
      case '(':
        return PushWrapped(lua_, "big_number", line);
      case '_':
        return lua_pushnil(lua_);
      case '#':
        return lua_pushboolean(lua_, line == "t");
      case ':':
        return lua_pushnumber(lua_, static_cast<lua_Number>(ToNumber<int64_t>(line)));
      case ',':
        lua_pushnumber(lua_, ToNumber<double>(line));
        return Wrap("double");
      default:
        return PushSized(type, ToNumber<int>(line));
    }
  }

 private:
  // Also skips the line break that follows.
  std::string_view Take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size + 2);
    return taken;
  }

  // Replaces the value on top with {[field] = value}.
  void Wrap(const char* field) {
    lua_createtable(lua_, 0, 1);
    lua_insert(lua_, -2);
    lua_setfield(lua_, -2, field);
  }

  void PushSized(char type, int size) {
    if (size < 0) return lua_pushboolean(lua_, 0);
    if (type == '$') return PushView(lua_, Take(size));
    luaL_checkstack(lua_, 6, "reply is nested too deeply");
    if (type == '=') return PushVerbatim(Take(size));
    if (type == '%' || type == '~') return PushKeyed(type == '%', size);
    lua_createtable(lua_, size, 0);
    for (int at = 1; at <= size; ++at) {
      PushValue();
      lua_rawseti(lua_, -2, at);
    }
  }

  void PushVerbatim(std::string_view text) {
    PushWrapped(lua_, "format", text.substr(0, 3));
    PushView(lua_, text.substr(4));
    lua_setfield(lua_, -2, "string");
    Wrap("verbatim_string");
  }

  void PushKeyed(bool map, int size) {
    lua_newtable(lua_);
    for (; size > 0; --size) {
      PushValue();
      map ? PushValue() : lua_pushboolean(lua_, 1);
      lua_rawset(lua_, -3);
    }
    Wrap(map ? "map" : "set");
  }

  lua_State* lua_;
  std::string_view rest_;
};

std::string OnOneLine(std::string_view text) {
  std::string line(text);
  std::replace_if(
      line.begin(), line.end(), [](char c) { return c == '\r' || c == '\n'; }, ' ');
  return line;
}

// Reads tables raw, so that no script code runs.
class ValueWriter {
 public:
  ValueWriter(Interpreter& interpreter, Supervisor& supervisor, bool resp3, Reply& out)
      : lua_(interpreter.lua()),
        supervisor_(supervisor),
        resp3_(resp3),
        out_(out),
        start_(out.size()),
        limit_(interpreter.memory_limit()) {}

  // Pops the value.
  Status Write(int depth) {
    const int top = lua_gettop(lua_);
    switch (lua_type(lua_, top)) {
      case LUA_TSTRING:
        out_.Bulk(ViewAt(lua_, top));
        break;
      case LUA_TNUMBER:
        WriteNumber(lua_tonumber(lua_, top));
        break;
      case LUA_TBOOLEAN:
        WriteBoolean(lua_toboolean(lua_, top));
        break;
      case LUA_TTABLE:
        TRY(WriteTable(depth));
        break;
      default:
        out_.Null();
    }
    lua_settop(lua_, top - 1);
    // Tables that share their parts can stand for a reply of any size.
    if (out_.overflowed() || out_.size() - start_ > limit_) {
      return Error("ERR The script's reply is longer than lua-memory-limit or the output limit");
    }
    return ++values_ % kValuesPerCheck == 0 ? supervisor_.Check() : Ok();
  }

 private:
  void WriteNumber(double number) {
    out_.Integer(number >= -0x1p63 && number < 0x1p63 ? static_cast<int64_t>(number) : INT64_MIN);
  }

  void WriteBoolean(bool value) {
    if (resp3_) return out_.Bool(value);
    value ? out_.Integer(1) : out_.Null();
  }

  // Pushes the field of the table on top if it has that type.
  bool Has(std::string_view field, int type) {
    if (PushRawField(lua_, field) == type) return true;
    lua_pop(lua_, 1);
    return false;
  }

  Status WriteTable(int depth) {
    if (depth >= kMaxDepth || lua_checkstack(lua_, 6) == 0) {
      out_.Error("ERR reached lua stack limit");
    } else if (Has("err", LUA_TSTRING)) {
      const std::string_view message = TrimLineBreaks(lua_tostring(lua_, -1));
      if (depth == 0) return Error(message);
      out_.Error(message);
    } else if (Has("ok", LUA_TSTRING)) {
      out_.Simple(OnOneLine(lua_tostring(lua_, -1)));
    } else if (Has("double", LUA_TNUMBER)) {
      out_.Double(lua_tonumber(lua_, -1));
    } else if (Has("big_number", LUA_TSTRING)) {
      out_.BigNumber(OnOneLine(ViewAt(lua_, -1)));
    } else if (WriteVerbatim()) {
      return Ok();
    } else if (Has("map", LUA_TTABLE)) {
      return WriteKeyed(true, depth);
    } else if (Has("set", LUA_TTABLE)) {
      return WriteKeyed(false, depth);
    } else {
      return WriteArray(depth);
    }
    return Ok();
  }

  bool WriteVerbatim() {
    const int top = lua_gettop(lua_);
    bool written = false;
    if (Has("verbatim_string", LUA_TTABLE) && Has("format", LUA_TSTRING)) {
      std::string format = lua_tostring(lua_, -1);
      format.resize(3, ' ');
      lua_pop(lua_, 1);
      written = Has("string", LUA_TSTRING);
      if (written) out_.Verbatim(ViewAt(lua_, -1), format);
    }
    lua_settop(lua_, top);
    return written;
  }

  Status WriteKeyed(bool map, int depth) {
    size_t size = 0;
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0; lua_pop(lua_, 1)) ++size;
    map ? out_.Map(size) : out_.Set(size);
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0;) {
      lua_pushvalue(lua_, -2);
      TRY(Write(depth + 1));
      if (map) {
        TRY(Write(depth + 1));
      } else {
        lua_pop(lua_, 1);
      }
    }
    return Ok();
  }

  // An array ends at its first nil.
  Status WriteArray(int depth) {
    int size = 0;
    for (bool more = true; more; lua_pop(lua_, 1)) {
      lua_rawgeti(lua_, -1, size + 1);
      more = !lua_isnil(lua_, -1);
      if (more) ++size;
    }
    out_.Array(size);
    for (int at = 1; at <= size; ++at) {
      lua_rawgeti(lua_, -1, at);
      TRY(Write(depth + 1));
    }
    return Ok();
  }

  lua_State* lua_;
  Supervisor& supervisor_;
  bool resp3_;
  Reply& out_;
  size_t start_;
  size_t limit_;
  size_t values_ = 0;
};

}  // namespace

void PushReply(lua_State* lua, std::string_view wire) { ReplyReader(lua, wire).PushValue(); }

Status WriteValue(Interpreter& interpreter, Supervisor& supervisor, bool resp3, Reply& out) {
  return ValueWriter(interpreter, supervisor, resp3, out).Write(0);
}

std::string_view TrimLineBreaks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of("\r\n") + 1);
}

}  // namespace holdfast
