#include "node/features/scripting/sandbox.h"

#include "node/features/scripting/library.h"
#include "node/features/scripting/lua/binary_struct.h"
#include "node/features/scripting/lua/json.h"
#include "node/features/scripting/lua/message_pack.h"
#include "node/features/scripting/lua/read_only_table.h"
#include "node/features/scripting/lua/standard_library.h"
#include "node/features/scripting/redis_api.h"

namespace holdfast {
namespace {

// Pops the table on top into the globals below it, under both of its names.
void SetApi(lua_State* lua) {
  MakeReadOnly(lua);
  lua_pushvalue(lua, -1);
  lua_setfield(lua, -3, "server");
  lua_setfield(lua, -2, "redis");
}

// The globals are on top.
void AddLibraries(lua_State* lua) {
  lua_getfield(lua, -1, "math");
  UseScriptRandom(lua);
  lua_pop(lua, 1);
  PushJsonLibrary(lua);
  lua_setfield(lua, -2, "cjson");
  PushMessagePackLibrary(lua);
  lua_setfield(lua, -2, "cmsgpack");
  PushStructLibrary(lua);
  lua_setfield(lua, -2, "struct");
}

// Makes every table among the globals on top read-only.
void ProtectLibraries(lua_State* lua) {
  for (lua_pushnil(lua); lua_next(lua, -2) != 0; lua_pop(lua, 1)) {
    if (!lua_istable(lua, -1)) continue;
    lua_pushvalue(lua, -2);
    lua_pushvalue(lua, -2);
    MakeReadOnly(lua);
    lua_rawset(lua, -5);
  }
}

// Strings' real metatable leads to the real `string` table, so scripts are shown another.
void ProtectStringMetatable(lua_State* lua) {
  PushView(lua, "");
  lua_getmetatable(lua, -1);
  lua_newtable(lua);
  lua_getfield(lua, -4, "string");
  lua_setfield(lua, -2, "__index");
  MakeReadOnly(lua);
  lua_setfield(lua, -2, "__metatable");
  lua_pop(lua, 2);
}

// Makes a stand-in for the globals on top the environment of all code compiled from now on.
void InstallGlobals(lua_State* lua) {
  RefuseMissingKeys(lua);
  lua_getmetatable(lua, -1);
  MakeReadOnly(lua);
  lua_pushvalue(lua, -2);
  MakeReadOnly(lua, lua_gettop(lua) - 1);
  lua_pushvalue(lua, -1);
  lua_setfield(lua, -4, "_G");
  lua_replace(lua, LUA_GLOBALSINDEX);
  lua_pop(lua, 1);
}

void PushLibraryGlobals(lua_State* lua) {
  lua_newtable(lua);
  RefuseMissingKeys(lua);
  PushLoggingApi(lua);
  SetFunctions(lua, {{"register_function", RegisterFunction}});
  RefuseMissingKeys(lua);
  SetApi(lua);
}

void PushWords(lua_State* lua, Sandbox::Words words) {
  lua_createtable(lua, static_cast<int>(words.size()), 0);
  int at = 0;
  for (const std::string_view word : words) {
    PushView(lua, word);
    lua_rawseti(lua, -2, ++at);
  }
}

}  // namespace

Sandbox::Sandbox() {
  PushStandardLibrary(lua_);
  GuardRawAccess(lua_);
  AddLibraries(lua_);
  ProtectLibraries(lua_);
  ProtectStringMetatable(lua_);
  PushRedisApi(lua_);
  SetApi(lua_);
  InstallGlobals(lua_);
  globals_ = LuaRef(lua_, lua_);
  PushLibraryGlobals(lua_);
  library_globals_ = LuaRef(lua_, lua_);
  PushView(lua_, "KEYS");
  keys_name_ = LuaRef(lua_, lua_);
  PushView(lua_, "ARGV");
  others_name_ = LuaRef(lua_, lua_);
  interpreter_.CollectGarbage();
}

Result<LuaRef> Sandbox::Compile(std::string_view source, const char* chunk_name) {
  if (interpreter_.Compile(lua_, source, chunk_name)) return LuaRef(lua_, lua_);
  Status error = Error(ViewAt(lua_, -1));
  lua_pop(lua_, 1);
  return error;
}

Status Sandbox::RunScript(const LuaRef& script, Words keys, Words others, Supervisor& supervisor) {
  PushWords(lua_, keys);
  PushWords(lua_, others);
  SetArgumentGlobals();
  script.Push(lua_);
  Status status = interpreter_.Run(0, supervisor);
  lua_pushnil(lua_);
  lua_pushnil(lua_);
  SetArgumentGlobals();
  return status;
}

// Pops ARGV, then KEYS.
void Sandbox::SetArgumentGlobals() {
  globals_.Push(lua_);
  others_name_.Push(lua_);
  lua_pushvalue(lua_, -3);
  lua_rawset(lua_, -3);
  keys_name_.Push(lua_);
  lua_pushvalue(lua_, -4);
  lua_rawset(lua_, -3);
  lua_pop(lua_, 3);
}

Status Sandbox::RunFunction(const LuaRef& function, Words keys, Words others,
                            Supervisor& supervisor) {
  function.Push(lua_);
  PushWords(lua_, keys);
  PushWords(lua_, others);
  return interpreter_.Run(2, supervisor);
}

Status Sandbox::RunLibrary(const LuaRef& library, Supervisor& supervisor) {
  const int top = lua_gettop(lua_);
  library_globals_.Push(lua_);
  RedirectReadOnly(lua_, LUA_GLOBALSINDEX);
  library.Push(lua_);
  Status status = interpreter_.Run(0, supervisor);
  globals_.Push(lua_);
  RedirectReadOnly(lua_, LUA_GLOBALSINDEX);
  lua_settop(lua_, top);
  return status;
}

}  // namespace holdfast
