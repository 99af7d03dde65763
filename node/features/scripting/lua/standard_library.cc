#include "node/features/scripting/lua/standard_library.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <new>

#include "node/features/scripting/lua/interpreter.h"
#include "node/features/scripting/lua/string_search.h"

extern "C" int luaopen_bit(lua_State* lua);  // NOLINT(readability-identifier-naming)

namespace holdfast {
namespace {

// For a function that catches errors: a stop goes on up.
int GuardCatch(lua_State* lua) {
  const int results = CallGuarded(lua);
  Interpreter& interpreter = Interpreter::Of(lua);
  if (interpreter.stopped()) interpreter.Checkpoint(lua);
  return results;
}

// As in Redis, pcall gives the text of an error reply and not its table.
int GuardPcall(lua_State* lua) {
  const int results = GuardCatch(lua);
  if (!lua_toboolean(lua, 1) && lua_istable(lua, 2)) {
    PushRawField(lua, "err");
    if (lua_isstring(lua, -1)) lua_replace(lua, 2);
    lua_settop(lua, 2);
  }
  return results;
}

// A stop is raised from the hook, where hooks are off: a script's handler could loop for ever.
int HandleUnlessStopped(lua_State* lua) {
  if (Interpreter::Of(lua).stopped()) return 1;
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, lua_gettop(lua) - 1, 1);
  return 1;
}

int GuardXpcall(lua_State* lua) {
  luaL_checkany(lua, 2);
  lua_settop(lua, 2);
  lua_pushcclosure(lua, HandleUnlessStopped, 1);
  return GuardCatch(lua);
}

int GuardResume(lua_State* lua) {
  // Each coroutine counts its instructions afresh, so a tree of short ones would never be checked.
  Interpreter::Of(lua).Checkpoint(lua);
  try {
    return GuardCatch(lua);
  } catch (const std::bad_alloc&) {
    return luaL_error(lua, "not enough memory");
  }
}

int GuardWrap(lua_State* lua) {
  CallGuarded(lua);
  GuardTop(lua, GuardResume);
  return 1;
}

int ReturnCompiled(lua_State* lua, std::string_view source, const char* name) {
  if (Interpreter::Of(lua).Compile(lua, source, name)) return 1;
  lua_pushnil(lua);
  lua_insert(lua, -2);
  return 2;
}

int LoadString(lua_State* lua) {
  const std::string_view source = CheckView(lua, 1);
  return ReturnCompiled(lua, source, luaL_optstring(lua, 2, source.data()));
}

int Load(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TFUNCTION);
  const char* name = luaL_optstring(lua, 2, "=(load)");
  luaL_Buffer source;
  luaL_buffinit(lua, &source);
  while (true) {
    Interpreter::Of(lua).Checkpoint(lua);
    lua_pushvalue(lua, 1);
    lua_call(lua, 0, 1);
    if (!lua_isnil(lua, -1) && !lua_isstring(lua, -1)) {
      return luaL_error(lua, "reader function must return a string");
    }
    if (ViewAt(lua, -1).empty()) break;
    luaL_addvalue(&source);
  }
  lua_pop(lua, 1);
  luaL_pushresult(&source);
  return ReturnCompiled(lua, ViewAt(lua, -1), name);
}

int GuardCollectGarbage(lua_State* lua) {
  Interpreter& interpreter = Interpreter::Of(lua);
  interpreter.UndoAfterRun(&interpreter, [main = interpreter.lua()] {
    lua_gc(main, LUA_GCSETPAUSE, LUAI_GCPAUSE);
    lua_gc(main, LUA_GCSETSTEPMUL, LUAI_GCMUL);
    lua_gc(main, LUA_GCRESTART, 0);
  });
  return CallGuarded(lua);
}

// Lua's own count overflows (CVE-2025-46817).
int GuardUnpack(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  const int64_t first = luaL_optint(lua, 2, 1);
  const int64_t last = luaL_optint(lua, 3, static_cast<int>(lua_objlen(lua, 1)));
  if (last - first >= LUAI_MAXCSTACK) return luaL_error(lua, "too many results to unpack");
  return CallGuarded(lua);
}

// Most numbers in arguments and replies are short and whole, and strtod takes long over those.
int GuardToNumber(lua_State* lua) {
  constexpr size_t kExactDigits = 15;
  if (lua_gettop(lua) != 1 || lua_type(lua, 1) != LUA_TSTRING) return CallGuarded(lua);
  const std::string_view text = ViewAt(lua, 1);
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (text.size() > kExactDigits || end != text.end() || error != std::errc()) {
    return CallGuarded(lua);
  }
  lua_pushnumber(lua, static_cast<lua_Number>(number));
  return 1;
}

// `bit` negates the width, and for the lowest int then writes outside its buffer (CVE-2024-31449).
int GuardToHex(lua_State* lua) {
  if (lua_isnumber(lua, 2)) {
    const lua_Number width = lua_tonumber(lua, 2);
    lua_pushnumber(lua, width >= -8 ? std::min(width, 8.0) : -8);
    lua_replace(lua, 2);
  }
  return CallGuarded(lua);
}

void GuardLibrary(lua_State* lua, const char* name, std::initializer_list<luaL_Reg> guards) {
  lua_getfield(lua, -1, name);
  GuardFunctions(lua, guards);
  lua_pop(lua, 1);
}

// Pushes a table with these fields of the one at `from`.
void PushCopy(lua_State* lua, int from, std::initializer_list<const char*> names) {
  lua_newtable(lua);
  for (const char* name : names) {
    lua_getfield(lua, from, name);
    lua_setfield(lua, -2, name);
  }
}

}  // namespace

void PushStandardLibrary(lua_State* lua) {
  for (const lua_CFunction open :
       {luaopen_base, luaopen_table, luaopen_string, luaopen_math, luaopen_os, luaopen_bit}) {
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 0);
  }
  PushCopy(lua, LUA_GLOBALSINDEX,
           {"_VERSION", "assert",       "bit",      "collectgarbage", "coroutine",    "error",
            "gcinfo",   "getmetatable", "ipairs",   "math",           "next",         "pcall",
            "rawequal", "rawget",       "rawset",   "select",         "setmetatable", "string",
            "table",    "tonumber",     "tostring", "type",           "unpack",       "xpcall"});
  lua_getglobal(lua, "os");
  PushCopy(lua, lua_gettop(lua), {"clock"});
  lua_setfield(lua, -3, "os");
  lua_pop(lua, 1);

  SetFunctions(lua, {{"load", Load}, {"loadstring", LoadString}});
  GuardFunctions(lua, {{"pcall", GuardPcall},
                       {"xpcall", GuardXpcall},
                       {"collectgarbage", GuardCollectGarbage},
                       {"tonumber", GuardToNumber},
                       {"unpack", GuardUnpack}});
  GuardLibrary(lua, "coroutine", {{"resume", GuardResume}, {"wrap", GuardWrap}});
  lua_getfield(lua, -1, "string");
  UseStoppableSearch(lua);
  lua_pop(lua, 1);
  GuardLibrary(lua, "bit", {{"tohex", GuardToHex}});
}

}  // namespace holdfast
